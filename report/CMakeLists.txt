culprit_layer(report
  SOURCES
    fleet_report.cpp html.cpp html_report.cpp hunt_report.cpp identity.cpp json_report.cpp lanes_picture.cpp
    life.cpp neighbourhood.cpp suppressions.cpp sweep_report.cpp table.cpp text_report.cpp timeline.cpp
    verification.cpp
  USES live replay_prove nlohmann_json::nlohmann_json)
