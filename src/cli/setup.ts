import { UserError } from '../core/errors';
import { realPath } from '../core/files';
import { currentProject } from '../core/service/locate';
import type { AgentInfo, Project } from '../core/service/model';
import { wantedAgent } from '../core/service/prompts';
import {
  allowCommands,
  initProject,
  listAgents,
  preferencesFile,
  requireAgent,
  saveDefaultAgent,
  switchStarters,
  withholdVariables,
} from '../core/service/setup';
import { answer, answerJson, canAsk, EXIT, nearby, question, say } from './terminal';

export function init(): number {
  const written = initProject(realPath(process.cwd()));
  for (const file of written) answer(`Wrote ${nearby(file)}`);
  say(
    written.length
      ? "Next: 'crewdeck run' tries it on the mock agent, at no cost. 'crewdeck onboarding' switches to a real one."
      : 'Everything is already there. Nothing was changed.',
  );
  return EXIT.done;
}

function describeAgent({ name, title, available, version, loggedIn, login, install, billing }: AgentInfo): string {
  const state = !available
    ? [`not found${install ? `; install: ${install}` : ''}`]
    : [version, loggedIn === undefined ? '' : loggedIn ? 'logged in' : `not logged in; run: ${login}`];
  const notice =
    available && billing.length ? `${billing.join(' and ')} is set, and is used instead of a subscription login` : '';
  return `${available ? '✓' : '·'} ${name.padEnd(9)} ${[title, ...state, notice].filter(Boolean).join(' · ')}`;
}

async function choose(choices: readonly AgentInfo[]): Promise<string | undefined> {
  for (const [index, { name, title }] of choices.entries()) say(`  ${index + 1}. ${name} (${title})`);
  for (;;) {
    const reply = await question('Which agent? [1] ');
    const chosen =
      reply === undefined ? undefined : (choices[Number(reply || 1) - 1] ?? choices.find(({ name }) => name === reply));
    if (reply === undefined || chosen) return chosen?.name;
  }
}

/** `--agent`, then the environment, then the user's default, then a question. */
export async function chooseAgent(project: Project, given: string | undefined): Promise<string> {
  const name = wantedAgent(project, given);
  if (name) return name;
  const found = (await listAgents({ root: project.root }, false)).agents.filter(({ available }) => available);
  const chosen = canAsk() ? await choose(found) : undefined;
  if (!chosen)
    throw new UserError(
      `No agent is chosen. Use --agent, set CREWDECK_AGENT, or run 'crewdeck onboarding'. Found here: ${found.map((info) => info.name).join(', ')}.`,
    );
  if (/^y/i.test((await question(`Make ${chosen} the default? [y/N] `)) ?? '')) saveDefaultAgent(chosen);
  return chosen;
}

async function offerToWithhold(variables: readonly string[]): Promise<void> {
  if (!variables.length) return;
  const names = variables.join(' and ');
  if (!canAsk()) say(`To use your subscription login, add ${names} to 'withheldVariables' in ${preferencesFile()}.`);
  else if (/^y/i.test((await question(`Withhold ${names} from agents, so that your login is used? [y/N] `)) ?? ''))
    withholdVariables(variables);
}

export async function onboarding(options: { agent?: string; json?: boolean }): Promise<number> {
  const root = currentProject();
  const infos = (await listAgents({ root }, true)).agents.filter(({ name }) => name !== 'vscode');
  if (options.json) answerJson(infos);
  else answer(infos.map(describeAgent).join('\n'));
  const asks = !options.agent && canAsk() && !options.json;
  const chosen = asks ? await choose(infos.filter(({ available }) => available)) : options.agent;
  if (!chosen) {
    say('To set the default agent: crewdeck onboarding --agent NAME');
    return EXIT.done;
  }
  requireAgent({ root }, chosen);
  saveDefaultAgent(chosen);
  say(`The default agent is now ${chosen}, in ${preferencesFile()}.`);
  for (const file of switchStarters(root, chosen)) say(`Switched ${nearby(file)} from the mock to ${chosen}.`);
  await offerToWithhold(infos.find(({ name }) => name === chosen)?.billing ?? []);
  return EXIT.done;
}

export function allow(command: string): number {
  allowCommands(currentProject(), [command]);
  say(`Agents that may edit this project may now run: ${command}\nTo take that back, edit ${preferencesFile()}.`);
  return EXIT.done;
}
