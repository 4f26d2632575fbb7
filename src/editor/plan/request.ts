import * as vscode from 'vscode';
import type { ContextSource } from '../../core/plan/context';
import { formatBytes, listSome } from '../../core/text';
import { pickAgent } from '../agents';
import { inert } from '../notify';
import type { Services } from '../services';
import { chosen, projectAt, settings, uriOf } from '../workspace';
import { describeSource, fileSource, problemsSource } from './sources';

export interface PlanRequest {
  root: string;
  agent: string;
  request: string;
  sources: ContextSource[];
}

type Offer = vscode.QuickPickItem & { run?(): Promise<ContextSource[]> | ContextSource[]; source?: ContextSource };

const CONTEXT_BUTTON = { iconPath: new vscode.ThemeIcon('attach'), tooltip: 'Review Context' };
const AGENT_BUTTON = { iconPath: new vscode.ThemeIcon('hubot'), tooltip: 'Change Agent' };

function askOnce(draft: PlanRequest): Promise<'send' | vscode.QuickInputButton | undefined> {
  const box = vscode.window.createInputBox();
  Object.assign(box, {
    title: `Plan This Change with ${draft.agent}`,
    placeholder: 'What should change?',
    prompt: inert(`No file will be touched. Context: ${listSome(draft.sources.map(describeSource), 4) || 'none'}.`),
    value: draft.request,
    buttons: [CONTEXT_BUTTON, AGENT_BUTTON],
    ignoreFocusOut: true,
  });
  return new Promise<'send' | vscode.QuickInputButton | undefined>((resolve) => {
    box.onDidAccept(() => {
      if (box.value.trim()) resolve('send');
      else box.validationMessage = 'Say what should change.';
    });
    box.onDidChangeValue(() => Object.assign(box, { validationMessage: undefined }));
    box.onDidTriggerButton(resolve);
    box.onDidHide(() => resolve(undefined));
    box.show();
  }).finally(() => {
    draft.request = box.value;
    box.dispose();
  });
}

function additions({ engine }: Services, root: string, editor: vscode.TextEditor | undefined): Offer[] {
  const views = (['working', 'staged', 'branch', 'status', 'log'] as const).map(
    (view): ContextSource => ({ kind: 'git', view }),
  );
  const runCommand = async (): Promise<ContextSource[]> => {
    const command = await vscode.window.showInputBox({
      title: "Add a Command's Output",
      placeHolder: 'npm test',
      prompt: 'It runs now, in the project. A failure is context too.',
    });
    if (!command) return [];
    const options = {
      location: vscode.ProgressLocation.Notification,
      title: inert(`Running ${command}`),
      cancellable: true,
    };
    return [
      await vscode.window.withProgress(options, (_, token) =>
        engine.job({ token }, (job) => engine.worker.captureCommand(job, projectAt(root), command)),
      ),
    ];
  };
  return [
    {
      label: '$(file) Files…',
      run: async () =>
        (
          (await vscode.window.showOpenDialog({ canSelectMany: true, defaultUri: uriOf(root), openLabel: 'Add' })) ?? []
        ).map(fileSource),
    },
    ...views.map((source) => ({
      label: `$(git-commit) ${describeSource(source).replace(/^./, (letter) => letter.toUpperCase())}`,
      run: () => [source],
    })),
    { label: '$(warning) Problems in this file', run: () => (editor ? problemsSource(editor, true) : []) },
    { label: "$(terminal) A command's output…", run: runCommand },
    {
      label: '$(clippy) The clipboard',
      run: async () => [{ kind: 'text', label: 'clipboard', text: await vscode.env.clipboard.readText() }],
    },
  ];
}

/** Shows what will be sent, how large it is and what was masked, until the user goes back. */
async function reviewContext(
  services: Services,
  draft: PlanRequest,
  editor: vscode.TextEditor | undefined,
): Promise<void> {
  const { worker } = services.engine;
  const project = projectAt(draft.root);
  const heading = (label: string): Offer => ({ label, kind: vscode.QuickPickItemKind.Separator });
  const describe = async (source: ContextSource): Promise<Offer> => {
    const facts = await worker.describeContext(project, [source]).then(
      ([block]) => ({
        description: formatBytes(block?.bytes ?? 0),
        detail: block?.masked.length ? `$(lock) Secrets masked in ${listSome(block.masked)}` : undefined,
      }),
      (error: Error) => ({ detail: `$(error) ${error.message}` }),
    );
    return { label: `$(close) ${describeSource(source)}`, ...facts, source };
  };
  const showPrompt = async (): Promise<ContextSource[]> => {
    const prompt = await worker.planPrompt(
      project,
      draft.request,
      draft.sources,
      settings(draft.root).get('plan.explore', true),
    );
    await vscode.window.showTextDocument(services.documents.live('What will be sent.md', prompt).uri, {
      viewColumn: vscode.ViewColumn.Beside,
      preserveFocus: true,
    });
    return [];
  };
  for (;;) {
    const offers = Promise.all(draft.sources.map(describe)).then((included): Offer[] => [
      { label: '$(arrow-left) Back to the request' },
      { label: '$(eye) Show the whole prompt', run: showPrompt },
      heading('included; choose one to remove it'),
      ...included,
      heading('add'),
      ...additions(services, draft.root, editor),
    ]);
    const offer = await vscode.window.showQuickPick(offers, { title: 'What Will Be Sent', ignoreFocusOut: true });
    if (!offer?.run && !offer?.source) return;
    const added = (await offer.run?.()) ?? [];
    draft.sources = [
      ...draft.sources.filter(
        (source) => source !== offer.source && !added.some((each) => JSON.stringify(each) === JSON.stringify(source)),
      ),
      ...added,
    ];
  }
}

/** The quick path is one question. Its two buttons lead to the context and the agent, and back. */
export async function askForRequest(services: Services, first: Omit<PlanRequest, 'request'>): Promise<PlanRequest> {
  const draft = { ...first, request: '' };
  const editor = vscode.window.activeTextEditor;
  for (;;) {
    const next = chosen(await askOnce(draft));
    if (next === 'send') return draft;
    if (next === CONTEXT_BUTTON) await reviewContext(services, draft, editor);
    else draft.agent = await pickAgent(services, draft.root, 'Plan This Change').catch(() => draft.agent);
  }
}
