#pragma once

// Each of these adds a subcommand with its flags, and is in the file of that subcommand's name.

namespace culprit {

class CommandLine;

void add_check(CommandLine& line);
void add_doctor(CommandLine& line);
void add_explain(CommandLine& line);
void add_export(CommandLine& line);
void add_fuzz(CommandLine& line);
void add_hunt(CommandLine& line);
void add_minimize(CommandLine& line);
void add_pack(CommandLine& line);
void add_record(CommandLine& line);
void add_replay(CommandLine& line);
void add_show(CommandLine& line);
void add_sweep(CommandLine& line);

}  // namespace culprit
