import { own } from '../schema';
import type { Span } from '../syntax/source';
import { checkName } from './check-literals';
import type { CompileContext } from './compile-context';
import type { ComposedStage, ComposedWorktree, Scope } from './compose';
import { instancePrefix, type Worktree } from './graph';
import { ID_PATTERN } from './schema';

/** The rules of `git check-ref-format --branch`, which the editor cannot run on every keystroke. */
export const BAD_BRANCH = /^$|^(HEAD|@)$|^(refs\/|[-/.])|[ ~^:?*[\\\p{Cc}]|^\s|\s$|\.\.|@\{|\/[/.]|\.lock(\/|$)|[/.]$/u;

function spanOf({ document, localName }: ComposedWorktree, ...path: string[]): Span {
  return document.yaml.at(['worktrees', localName, ...path]);
}

/** Says which stage works where, by stage id. */
export function compileWorktrees(context: CompileContext): Map<string, Worktree> {
  const { composition, problems } = context;
  const compiled = new Map<string, Worktree>();
  const declared = composition.scopes.flatMap((scope) => scope.worktrees);
  for (const worktree of declared) {
    if (compiled.has(worktree.name))
      problems.error('worktree', spanOf(worktree), `There is already a worktree '${worktree.name}'.`);
    compiled.set(worktree.name, compileWorktree(worktree, context));
  }

  const chosen = new Map<string, Worktree>();
  for (const stage of context.index.topology.order) {
    const name = select(stage, context);
    const worktree = name === undefined ? undefined : compiled.get(name);
    if (worktree) chosen.set(stage.id, worktree);
    else if (name !== undefined && !stage.scope.document.lost.has('worktrees')) {
      const written = stage.declared.fields.worktree ?? name;
      problems.unknownName(
        'worktree',
        stage.declared.at('worktree'),
        `Unknown worktree '${written}'.`,
        written,
        stage.scope.worktrees.map(({ localName }) => localName),
        "Declare it under 'worktrees'.",
      );
    }
  }
  checkLines(chosen, context);

  const used = new Set([...chosen.values()].map(({ name }) => name));
  const branches = new Set<string>();
  for (const [scope, worktree] of composition.scopes.flatMap((each) =>
    each.worktrees.map((entry) => [each, entry] as const),
  )) {
    const { create_branch: creates, branch_name: branch } = worktree.fields;
    if (creates && !used.has(worktree.name) && !problems.errorCount)
      problems.error(
        'worktree',
        spanOf(worktree, 'create_branch'),
        `No stage uses '${worktree.localName}', so it has no result for a branch.`,
      );
    if (!branch || !used.has(worktree.name)) continue;
    const group = scope.group?.declared.fields;
    const repeats = (Array.isArray(group?.items) ? group.items.length : (group?.max_items ?? 0)) > 1;
    if (branches.has(branch) || repeats)
      problems.error(
        'worktree',
        spanOf(worktree, 'branch_name'),
        `Several worktrees would create the branch '${branch}'. Give each its own, or leave the name out.`,
      );
    branches.add(branch);
  }
  return chosen;
}

function compileWorktree(worktree: ComposedWorktree, { config, problems }: CompileContext): Worktree {
  const { kind, setup_profile: profile, create_branch: createBranch, branch_name: branchName } = worktree.fields;
  const { enabled, setup_profiles: profiles } = config.settings.workspace;
  const complain = (key: string[], message: string): void =>
    problems.error('worktree', spanOf(worktree, ...key), message);
  const isKnown = !config.unread.has('settings');
  if (!enabled && isKnown) complain([], "Worktrees need 'settings.workspace.enabled: true' in .crewplane/config.yml.");
  if (!ID_PATTERN.test(worktree.localName) || ['none', '.', '..'].includes(worktree.localName)) {
    complain(
      [],
      "A worktree's name holds only lower-case letters, digits, dots, dashes and underscores, and is not 'none'.",
    );
  }
  if (kind === 'snapshot' && (profile || createBranch))
    complain([profile ? 'setup_profile' : 'create_branch'], "This applies only to 'kind: worktree'.");
  if (branchName != null && !createBranch && !worktree.document.lost.has('worktrees'))
    complain(['branch_name'], "'branch_name' needs 'create_branch: true'.");
  if (branchName != null && BAD_BRANCH.test(branchName))
    complain(['branch_name'], `'${branchName}' is not a valid Git branch name.`);
  else if (branchName) checkName('branch_name', branchName, spanOf(worktree, 'branch_name'), problems);
  const setup = profile ? own(profiles, profile)?.run : [];
  if (profile && !setup && isKnown) {
    problems.unknownName(
      'worktree',
      spanOf(worktree, 'setup_profile'),
      `Unknown setup profile '${profile}'.`,
      profile,
      Object.keys(profiles),
      'Declare it under settings.workspace.setup_profiles.',
    );
  }
  return { name: worktree.name, kind, setup: setup ?? [], createBranch, branchName: branchName ?? undefined };
}

function select({ declared, scope }: ComposedStage, { problems }: CompileContext): string | undefined {
  const { mode, worktree: selector, id } = declared.fields;
  if (
    !['parallel', 'sequential', 'command'].includes(mode) ||
    selector === 'none' ||
    declared.broken ||
    declared.lost.has('worktree')
  )
    return undefined;
  if (selector) {
    if (scope.worktrees.length === 1 && scope.worktrees[0]?.localName === selector) {
      problems.warn(
        'redundant-worktree',
        declared.at('worktree'),
        `'${selector}' is the only worktree, so this line can go.`,
      );
    }
    return scope.prefix + selector;
  }
  if (scope.worktrees.length > 1) {
    problems.error(
      'worktree',
      declared.at('id'),
      `Several worktrees are declared. Choose one for '${id}' with 'worktree: <name>', or 'worktree: none'.`,
    );
    return undefined;
  }
  let owner: Scope | undefined = scope;
  while (owner && !owner.worktrees.length) owner = owner.parent;
  return owner?.worktrees.length === 1 ? owner.worktrees[0]?.name : undefined;
}

/** A worktree is one line of commits, so its stages must follow one another. */
function checkLines(chosen: ReadonlyMap<string, Worktree>, { index: { topology }, problems }: CompileContext): void {
  const lastOnLine = new Map<string, string>();
  for (const { id, needs, declared, scope } of topology.order) {
    const worktree = chosen.get(id);
    if (worktree?.kind !== 'worktree') continue;
    const complain = (key: string, message: string): void => problems.error('worktree', declared.at(key), message);
    if (declared.fields.providers.filter(({ role }) => role === 'executor').length > 1)
      complain('providers', 'A stage in a worktree has one executor. Give each its own stage and worktree.');
    if (scope.group && !worktree.name.startsWith(instancePrefix(scope.group.id, 0))) {
      complain(
        'id',
        `The instances of '${scope.group.id}' would share the worktree '${worktree.name}'. Declare one in this file, or use 'worktree: none'.`,
      );
    }
    const previous = lastOnLine.get(worktree.name);
    if (previous && !topology.isAncestor(previous, id))
      complain('id', `'${id}' and '${previous}' share the worktree '${worktree.name}'. Make one need the other.`);
    lastOnLine.set(worktree.name, id);
    const foreign = needs.find((need) => chosen.get(need)?.kind === 'worktree' && chosen.get(need) !== worktree);
    if (foreign)
      complain(
        'needs',
        `'${id}' directly needs '${foreign}', whose edits are in another worktree and are never merged.`,
      );
  }
}
