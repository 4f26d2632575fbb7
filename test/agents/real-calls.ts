import { bundle } from '../support/bundle';
import type { AgentProject } from './agent-project';

const { callAgent, openProject } = bundle('agents/call', 'agents/open-project');

/** One pixel. */
export const PNG = 'iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP8z8BQDwAEhQGAhKmMIQAAAABJRU5ErkJggg==';

/** Calls an agent from this process, as the project's user. */
export async function callAs(project: AgentProject, name: string, call = {}) {
  const original = process.env;
  process.env = { ...project.env, XDG_CONFIG_HOME: `${project.home}/.config` };
  const opened = openProject({ root: project.root });
  process.env = original;
  const events = [];
  const result = await callAgent(opened, {
    agent: opened.agents.get(name),
    prompt: 'Go',
    access: 'edit',
    cwd: project.root,
    signal: new AbortController().signal,
    onEvent: (event) => events.push(event),
    ...call,
  });
  return { ...result, events, denied: events.filter(({ type }) => type === 'denied') };
}

/** The questions so far, each with the function that answers it. */
export function person() {
  const asked = [];
  const askPermission = (request, signal) => new Promise((answer) => asked.push({ request, signal, answer }));
  return { asked, askPermission };
}
