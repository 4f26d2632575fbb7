import { withProgramOnPath } from '../core/agents/command-line';
import { listAgents, probeAgents } from '../core/agents/detect';
import { describeFailure } from '../core/agents/failure';
import { openAgents } from '../core/agents/open';
import { isCli, isGuarded } from '../core/agents/registry';
import { allowCommands, saveDefaultAgent } from '../core/config/preferences';
import { UserError } from '../core/errors';
import { pathKey, unwrapShim } from '../core/process/find';
import { listStarters, newWorkflow, switchStarters } from '../core/starters';
import type { SetupApi } from '../protocol/worker';

export const setupApi: SetupApi = {
  async listAgents({ root, preferences }, probe) {
    const agents = openAgents(root, preferences);
    return {
      agents: probe ? await probeAgents(agents) : listAgents(agents),
      defaultAgent: agents.preferences.defaultAgent,
    };
  },
  resumeCommand({ root, preferences }, name, sessionId) {
    const agents = openAgents(root, preferences);
    const agent = agents.get(name);
    const missing = agents.whyMissing(agent);
    if (missing) throw new UserError(describeFailure(missing));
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
  },
  saveDefaultAgent,
  switchStarters,
  allowCommands,
  listStarters,
  newWorkflow,
};
