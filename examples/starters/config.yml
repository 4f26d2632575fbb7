version: "1.0"

# claude, codex, gemini, copilot, opencode, kilo, pi, deepseek, ollama, crewship, vscode and mock
# work with no entry here. An entry replaces the built-in agent of its name, or adds a new one:
#
#   my-agent:
#     cli_cmd: [my-agent, --quiet]
agents: {}

settings:
  max_concurrent_nodes: 8
