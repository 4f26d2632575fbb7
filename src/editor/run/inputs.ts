import * as path from 'node:path';
import * as vscode from 'vscode';
import { isInside } from '../../core/files';
import type { ContextSource } from '../../core/plan/context';
import type { RunRequest } from '../../core/records/request';
import { faultInName } from '../../core/records/run-name';
import { withoutIcons } from '../notify';
import { describeSource, sourcesInEditor } from '../plan/sources';
import type { Services } from '../services';
import { chosen, projectAt, rootOf, workspaceRoots } from '../workspace';
import { Draft } from './drafts';
import { offerToSave } from './start';

export type InputKind = 'selection' | 'diff' | 'file' | 'text' | 'default';

/** Typed text, or what to read in which project. */
type Binding = string | { root: string; sources: ContextSource[]; ifEmpty?: string };

async function pickKind(name: string, selection: readonly ContextSource[]): Promise<InputKind> {
  const offers: (vscode.QuickPickItem & { input: InputKind })[] = [
    {
      label: selection[0]?.kind === 'file' ? '$(file-code) The current file' : '$(selection) The selection',
      description: withoutIcons(selection.map(describeSource).join(', ')),
      input: 'selection',
    },
    { label: '$(diff) The uncommitted changes', input: 'diff' },
    { label: '$(file) A file…', input: 'file' },
    { label: '$(edit) Typed text…', input: 'text' },
    { label: "$(circle-slash) The workflow's own file", input: 'default' },
  ];
  return chosen(await vscode.window.showQuickPick(offers.slice(selection.length ? 0 : 1), { title: `Input: ${name}` }))
    .input;
}

/** The user says whose changes are meant where another folder could be: one that they work in, or that has changes. */
async function diffBinding({ engine }: Services, own: string, editor: vscode.TextEditor | undefined): Promise<Binding> {
  const sources = (['staged', 'working'] as const).map((view): ContextSource => ({ kind: 'git', view }));
  const uri = editor?.document.uri;
  const current = uri && vscode.workspace.getWorkspaceFolder(uri) ? rootOf(uri) : undefined;
  const roots = new Set([current ?? own, own]);
  for (const other of current === own ? [] : workspaceRoots().filter((root) => !isInside(root, own)))
    if ((await engine.worker.contextText(projectAt(other), sources).catch(() => '')).trim()) roots.add(other);
  const items = [...roots].map((root) => ({
    label: withoutIcons(path.basename(root)),
    description:
      root === own ? "the workflow's folder" : `the agents still work in ${withoutIcons(path.basename(own))}`,
    detail: withoutIcons(root),
    root,
  }));
  const { root } = chosen(
    roots.size > 1 ? await vscode.window.showQuickPick(items, { placeHolder: 'Whose uncommitted changes?' }) : items[0],
  );
  return {
    root,
    sources,
    ifEmpty: `There are no uncommitted changes in ${path.basename(root)} to run the workflow on.`,
  };
}

async function textOf({ engine }: Services, name: string, binding: Binding): Promise<string> {
  if (typeof binding === 'string') return binding;
  const text = await engine.worker.contextText(projectAt(binding.root), binding.sources);
  if (!text.trim()) throw new Error(binding.ifEmpty ?? `The input '${name}' would be empty.`);
  return text;
}

/**
 * Binds a workflow's public inputs, and offers to save before it reads any. `first` is what the first one gets
 * without a question. What was typed is offered again until `forget` is called.
 */
export async function askForInputs(
  services: Services,
  workflow: vscode.Uri,
  names: readonly string[],
  editor: vscode.TextEditor | undefined,
  first?: InputKind,
  isOnBranch = false,
): Promise<{ request: Pick<RunRequest, 'inputs' | 'name'>; forget(): void }> {
  const root = rootOf(workflow);
  const selection = editor ? sourcesInEditor(editor) : [];
  const drafts: Draft[] = [];
  const ask: Draft['ask'] = (question) => {
    const draft = new Draft(services.context.workspaceState, `${workflow.toString()} ${question.title}`);
    drafts.push(draft);
    return draft.ask(question);
  };

  async function bind(name: string, kind: InputKind): Promise<Binding> {
    if (kind === 'diff') return diffBinding(services, root, editor);
    if (kind === 'selection') return { root, sources: selection, ifEmpty: 'Select some code first.' };
    if (kind === 'text')
      return ask({ title: `Input: ${name}`, validate: (text) => (text.trim() ? undefined : 'It cannot be empty.') });
    const files = chosen(await vscode.window.showOpenDialog({ openLabel: 'Use as Input' }));
    return { root, sources: files.map(({ fsPath }) => ({ kind: 'file', file: fsPath })) };
  }

  const bindings = new Map<string, Binding>();
  for (const [index, name] of names.entries()) {
    const kind = (index === 0 && first) || (await pickKind(name, selection));
    if (kind !== 'default') bindings.set(name, await bind(name, kind));
  }
  // Runs of one workflow differ only by their inputs, so that is when a name helps.
  const runName =
    names.length && !first
      ? await ask({
          title: 'Name This Run',
          prompt: 'Leave it empty for no name.',
          placeholder: 'Such as the ticket',
          validate: (text) => (text.trim() ? faultInName(text.trim()) : undefined),
        })
      : '';
  await offerToSave(
    ...(isOnBranch ? [] : [root]),
    ...[...bindings.values()].flatMap((each) => (typeof each === 'string' ? [] : each.root)),
  );
  const inputs: Record<string, string> = {};
  for (const [name, binding] of bindings) inputs[name] = await textOf(services, name, binding);
  return {
    request: { inputs, name: runName.trim() || undefined },
    forget() {
      for (const draft of drafts) draft.keep('');
    },
  };
}
