import * as path from 'node:path';
import type { Project } from './project';

/** The command of a scripted ACP agent. A line `RUN touch x` in its prompt makes it ask, and then run that. */
export const ACP_PROGRAM = [process.execPath, path.join(__dirname, 'acp-program.mjs')];

/** Makes it the agent `scripted` of this project's user. It replaces their settings. */
export function addAcpAgent(project: Project) {
  project.write({ '../home/.config/crewdeck/settings.json': JSON.stringify({ acpAgents: { scripted: ACP_PROGRAM } }) });
}

/** The parameters of each request of this kind that it was sent. */
export function sentToAcp(project: Project, method: string) {
  const lines = project.read('../acp.log').trim().split('\n');
  return lines
    .map((line) => JSON.parse(line))
    .flatMap((message) => (message.method === method ? [message.params] : []));
}
