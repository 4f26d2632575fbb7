import * as vscode from 'vscode';
import type { AgentInfo } from '../core/agents/detect';
import { plural } from '../core/text';
import { notify, registerCommands } from './notify';
import type { Services } from './services';
import { chosen, pickRoot, projectAt, requireTrust, settings, uriOf } from './workspace';

type AgentItem = vscode.QuickPickItem & { info: AgentInfo };

const PATIENCE_MILLISECONDS = 500;

/** Whether the editor has a language model. Asking can wake other extensions, and a picker must not wait for them. */
async function editorHasModels(): Promise<boolean> {
  const patience = new Promise<[]>((resolve) => setTimeout(resolve, PATIENCE_MILLISECONDS, []));
  return (await Promise.race([vscode.lm.selectChatModels(), patience])).length > 0;
}

async function findAgents(
  { engine }: Services,
  root: string,
  probe: boolean,
): Promise<{ items: AgentItem[]; defaultAgent?: string }> {
  const [{ agents, defaultAgent }, hasModels] = await Promise.all([
    engine.worker.listAgents(projectAt(root), probe),
    editorHasModels(),
  ]);
  const items = agents.map((found): AgentItem => {
    const info = found.name === 'vscode' && !hasModels ? { ...found, available: false } : found;
    const login = info.loggedIn === undefined ? '' : info.loggedIn ? 'logged in' : 'not logged in';
    const facts = [
      info.mock ? `${info.name === 'mock' ? 'Made' : 'Mocked: made'}-up answers, no account needed` : info.title,
      info.version,
      login,
      info.name === defaultAgent && 'default',
    ];
    return { label: info.name, description: facts.filter(Boolean).join(' · '), info };
  });
  return {
    items: items.sort((a, b) => Number(b.label === defaultAgent) - Number(a.label === defaultAgent)),
    defaultAgent,
  };
}

export async function pickAgents(services: Services, root: string, title: string, except?: string): Promise<string[]> {
  const items = (await findAgents(services, root, false)).items.filter(
    ({ info }) => info.available && (info.name !== except || info.mock),
  );
  return chosen(await vscode.window.showQuickPick(items, { title, canPickMany: true })).map(({ label }) => label);
}

export async function pickAgent(services: Services, root: string, title: string): Promise<string> {
  const items = findAgents(services, root, false).then((found) => found.items.filter(({ info }) => info.available));
  return chosen(await vscode.window.showQuickPick(items, { title, placeHolder: 'Choose an agent' })).label;
}

export async function defaultAgentOf({ engine }: Services, root: string): Promise<string | undefined> {
  return (
    settings(root).get<string>('defaultAgent') || (await engine.worker.listAgents(projectAt(root), false)).defaultAgent
  );
}

export async function continueInTerminal(
  { engine }: Services,
  root: string,
  agent: string,
  sessionId: string | undefined,
  cwd = root,
): Promise<void> {
  requireTrust();
  const {
    command: [shellPath, ...shellArgs],
    path,
  } = await engine.worker.sessionCommand(projectAt(root), agent, sessionId ?? '');
  vscode.window
    .createTerminal({ name: agent, shellPath, shellArgs, cwd, env: { PATH: path }, isTransient: true })
    .show();
}

/** Puts the line in a terminal and leaves Enter to the user. */
function typeInTerminal(line: string): void {
  const terminal = vscode.window.createTerminal('Set up agents');
  terminal.show();
  terminal.sendText(line.replace(/ \(.*|, then.*/, ''), false);
}

async function setUpAgents(services: Services): Promise<void> {
  requireTrust();
  const { worker } = services.engine;
  const root = await pickRoot();
  const grouped = findAgents(services, root, true).then(({ items }) => {
    const heading = (label: string): vscode.QuickPickItem => ({ label, kind: vscode.QuickPickItemKind.Separator });
    const withNotice = (item: AgentItem): AgentItem => ({
      ...item,
      detail: item.info.billing.length
        ? `$(warning) ${item.info.billing.join(' and ')} is set, and is used instead of a subscription login`
        : undefined,
    });
    return [
      heading('found'),
      ...items.filter(({ info }) => info.available).map(withNotice),
      heading('not found'),
      ...items.filter(({ info }) => !info.available),
    ];
  });
  const { info }: Partial<AgentItem> = chosen(
    await vscode.window.showQuickPick(grouped, {
      title: 'Set Up Agents',
      placeHolder: 'Choose your default agent, or one to install',
    }),
  );
  if (!info) return;
  const { name, install, login } = info;
  if (!info.available) {
    const advice =
      name === 'vscode'
        ? 'Sign in to Copilot, or install an extension that provides a language model.'
        : install
          ? `To install it: ${install}`
          : "Install it, or give its path in the setting 'crewdeck.agentPaths'.";
    notify('info', `${info.title} was not found. ${advice}`, {
      'Type It in a Terminal': install?.startsWith('npm') && (() => typeInTerminal(install)),
    });
    return;
  }
  await worker.saveDefaultAgent(name);
  // A setting would override what was just chosen.
  const set = settings(root).inspect<string>('defaultAgent');
  if (set?.globalValue) await settings().update('defaultAgent', name, vscode.ConfigurationTarget.Global);
  if (set?.workspaceValue) await settings().update('defaultAgent', name, vscode.ConfigurationTarget.Workspace);
  const switched = await worker.switchStarters(root, name);
  const needsLogin = info.loggedIn === false && login;
  const news = [
    `${name} is now your default agent.`,
    switched.length && `${plural(switched.length, 'unedited starter')} switched to it.`,
    needsLogin && `It is not logged in yet. Run: ${login}`,
  ];
  notify('info', news.filter(Boolean).join(' '), {
    'Type It in a Terminal': needsLogin ? () => typeInTerminal(needsLogin) : undefined,
  });
}

async function newWorkflow(services: Services): Promise<void> {
  const { worker } = services.engine;
  const root = await pickRoot();
  const items = (await worker.listStarters()).map(({ id, name, description }) => ({
    label: name,
    detail: description,
    id,
  }));
  const starter = chosen(
    await vscode.window.showQuickPick(items, { title: 'New Workflow', placeHolder: 'Start from' }),
  );
  const name = chosen(
    await vscode.window.showInputBox({ title: 'New Workflow', prompt: 'Its name', value: starter.label }),
  );
  const agent = await defaultAgentOf(services, root).catch(() => undefined);
  await vscode.window.showTextDocument(
    uriOf(await worker.newWorkflow(root, starter.id, name.trim() || starter.label, agent ?? 'mock')),
  );
}

export function registerSetup(services: Services): vscode.Disposable {
  return registerCommands({ setUpAgents: () => setUpAgents(services), newWorkflow: () => newWorkflow(services) });
}
