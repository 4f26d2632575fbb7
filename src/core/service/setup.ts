import { withProgramOnPath } from '../agents/command-line';
import { type AgentInfo, listAgents as listInstalled, probeAgents } from '../agents/detect';
import { openProject, type ProjectRef } from '../agents/open-project';
import { isCli, isGuarded } from '../agents/registry';
import { UserError } from '../errors';
import { pathKey, unwrapShim } from '../process/find';

export { connectEditorModel } from '../agents/adapters/editor-model';
export { allowCommands, preferencesFile, saveDefaultAgent, withholdVariables } from '../config/preferences';
export { initProject, listStarters, newWorkflow, switchStarters } from '../starters';

/** With `probe`, each installed agent is asked for its version and login. */
export async function listAgents(
  ref: ProjectRef,
  probe: boolean,
): Promise<{ agents: AgentInfo[]; defaultAgent?: string }> {
  const { agents, preferences } = openProject(ref);
  return { agents: probe ? await probeAgents(agents) : listInstalled(agents), defaultAgent: preferences.defaultAgent };
}

/** Throws where there is no such agent, or its program is missing. */
export function requireAgent(ref: ProjectRef, name: string): void {
  openProject(ref).agents.getInstalled(name);
}

/** The command line that reopens a session in the agent's own interface. */
export function sessionCommand(ref: ProjectRef, name: string, sessionId: string): { command: string[]; path?: string } {
  const { agents } = openProject(ref);
  const agent = agents.getInstalled(name);
  const program = agents.programOf(agent);
  // The id comes from a record, and must not be able to pass for a flag.
  const args =
    isCli(agent.adapter) && isGuarded(agent) && /^\w[\w.-]*$/.test(sessionId)
      ? agent.adapter.resumeArgs?.(sessionId)
      : undefined;
  if (!program || !args) throw new UserError(`'${name}' has no conversation that a terminal could reopen.`);
  return {
    command: [...unwrapShim(program.file), ...args],
    path: withProgramOnPath(process.env, program)[pathKey(process.env)],
  };
}
