import * as fs from 'node:fs';
import * as path from 'node:path';
import { posixRelative, readIfPresent, unlessMissing, withAncestors, writeNew } from './files';

// `git clean -x` and `git stash --all` remove ignored files, but step over a nested repository. So a shielded folder
// has a `.git` file, which points at an empty repository in the user's Git folder. Git reads no `.gitignore` inside a
// nested repository, so `info/exclude` must hide the folder. Both lie in the Git folder and go together: after
// `rm -rf .git; git init` the pointer leads nowhere, and the folder is an ordinary one that ignores itself.

const STUB = 'crewdeck-shield';
/** Bare, so that editors do not offer it as a repository to work in. Git heeds that only beside a format version. */
const STUB_FILES = {
  config: '[core]\n\trepositoryformatversion = 0\n\tbare = true\n',
  'objects/.keep': '',
  'refs/.keep': '',
  HEAD: 'ref: refs/heads/none\n',
};
const HEADING = "# Crewdeck's records";

/** The top of the nearest repository, found without starting Git. */
export function repositoryTop(folder: string): string | undefined {
  return withAncestors(folder).find((each) => fs.existsSync(path.join(each, '.git')));
}

function commonDirOf(top: string): string | undefined {
  const entry = path.join(top, '.git');
  const named = fs.statSync(entry).isFile() ? /^gitdir: (.*)/.exec(fs.readFileSync(entry, 'utf8'))?.[1] : entry;
  const gitDir = named && path.resolve(top, named);
  if (!gitDir || !fs.existsSync(path.join(gitDir, 'HEAD'))) return undefined;
  return path.resolve(gitDir, readIfPresent(path.join(gitDir, 'commondir'))?.trim() ?? '');
}

/** The Git folder of the nearest repository, which its linked worktrees share. */
export function gitFolderOf(folder: string): string | undefined {
  const top = repositoryTop(folder);
  return top && commonDirOf(top);
}

function addRules(file: string, rules: readonly string[]): void {
  const text = readIfPresent(file) ?? '';
  const present = new Set(text.split(/\r?\n/));
  const missing = rules.filter((rule) => !present.has(rule));
  if (!missing.length) return;
  fs.mkdirSync(path.dirname(file), { recursive: true });
  fs.appendFileSync(file, `${text && !text.endsWith('\n') ? '\n' : ''}${[HEADING, ...missing].join('\n')}\n`);
}

/** A `.gitignore` outranks `info/exclude`, so one that lists what to keep, with `!*` or the like, would show the folders. */
function mayBeUnignored(top: string, parent: string, names: readonly string[]): boolean {
  const negation = new RegExp(`^!(.*/)?(\\*+|${names.join('|')})/?\\s*$`, 'm');
  return withAncestors(parent)
    .filter((folder) => folder.length >= top.length)
    .some((folder) => negation.test(readIfPresent(path.join(folder, '.gitignore')) ?? ''));
}

/** Gives the stub, once the repository is sure to ignore the folders. */
function prepareRepository(parent: string, names: readonly string[]): string | undefined {
  const top = repositoryTop(parent);
  const commonDir = top && top !== parent && commonDirOf(top);
  if (!commonDir) return undefined;
  addRules(
    path.join(commonDir, 'info', 'exclude'),
    names.map((name) => `**/${path.basename(parent)}/${name}/`),
  );
  if (mayBeUnignored(top, parent, names)) {
    const file = path.join(parent, '.gitignore');
    if (readIfPresent(file)?.startsWith(HEADING) === false) return undefined;
    addRules(file, ['/.gitignore', ...names.map((name) => `/${name}/`)]);
  }
  const stub = path.join(commonDir, STUB);
  if (!fs.existsSync(path.join(stub, 'HEAD')) || readIfPresent(path.join(stub, 'config')) !== STUB_FILES.config)
    for (const [name, content] of Object.entries(STUB_FILES)) writeNew(path.join(stub, name), content);
  return stub;
}

/** Keeps Git's cleaning away from those of the folders `names` in `parent`, a real path, that exist. */
export function shieldFromGit(parent: string, names: readonly string[]): void {
  try {
    const stub = prepareRepository(parent, names);
    for (const folder of names.map((name) => path.join(parent, name))) {
      const file = path.join(folder, '.git');
      // A folder that is a link, or a repository of the user's own, is left as it is.
      if (!unlessMissing(() => fs.lstatSync(folder))?.isDirectory()) continue;
      if (unlessMissing(() => fs.lstatSync(file))?.isFile() === false) continue;
      const present = readIfPresent(file);
      if (present && !present.includes(STUB)) continue;
      const pointer = stub && `gitdir: ${posixRelative(folder, stub)}\n`;
      if (pointer === present) continue;
      if (pointer) fs.writeFileSync(file, pointer);
      else fs.unlinkSync(file);
    }
  } catch {
    // The Git folder is read-only, as in a sandbox. That is no reason not to keep records.
  }
}
