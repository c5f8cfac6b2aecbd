culprit_layer(report
  SOURCES
    coverage_text.cpp earlier_report.cpp fleet_report.cpp html.cpp html_report.cpp hunt_report.cpp json_report.cpp
    lanes_picture.cpp life.cpp neighbourhood.cpp remark_text.cpp report.cpp resolution_text.cpp suspect_text.cpp
    instruction_text.cpp standing_report.cpp sweep_report.cpp table.cpp text_report.cpp timeline.cpp
    junit_report.cpp
    colour.cpp finding_html.cpp next_steps.cpp operations_text.cpp wrapping.cpp
  USES live replay_prove nlohmann_json::nlohmann_json)
