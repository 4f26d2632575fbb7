import * as fs from 'node:fs';
import * as path from 'node:path';
import { describeError, UserError } from '../errors';
import { sha256 } from '../hash';
import { HOME_FOLDER } from '../project';
import { listSome } from '../text';
import { wait } from '../wait';
import { copyAgentSettings } from './agent-settings';
import { inCheckout, UNHINDERED } from './checkout-git';
import { type Checkout, updateNote } from './checkout-note';
import { removeCheckout } from './checkout-work';
import { git, gitList, nulSeparated } from './git';
import { fillSubmodules } from './submodules';

/** A file's time may lag behind the clock by this much. */
export const TICK_SECONDS = 0.02;
const TRIES = 4;
const INCLUDE_FILE = '.worktreeinclude';

export type Command = string | readonly string[];

/** Copies the ignored files that `.worktreeinclude` lists, and the agents' settings. */
async function copyIncluded(checkout: Checkout, prefix: string): Promise<void> {
  const source = checkout.note.top;
  const listed = ['', prefix].some((folder) => fs.existsSync(path.join(source, folder, INCLUDE_FILE)))
    ? await gitList(['ls-files', '-z', '--others', '--ignored', `--exclude-per-directory=${INCLUDE_FILE}`], {
        cwd: source,
      })
    : [];
  const input = nulSeparated(listed.map((file) => `./${file}`));
  const ignored = listed.length
    ? await gitList(['check-ignore', '-z', '--stdin'], { cwd: source, input, accept: [1] })
    : [];
  for (const file of ignored)
    if (!file.includes(`/${HOME_FOLDER}/`))
      await fs.promises.cp(path.join(source, file), path.join(checkout.top, file), {
        recursive: true,
        verbatimSymlinks: true,
        mode: fs.constants.COPYFILE_FICLONE,
      });
  await copyAgentSettings(checkout, prefix);
}

async function addWorktree({ top, note }: Checkout): Promise<void> {
  const args = ['-c', 'checkout.workers=0', 'worktree', 'add', '--detach', '--quiet', top, note.base];
  for (let tries = 1; ; tries++) {
    // First, so that `cleanup` finds whatever a kill leaves.
    updateNote({ top, note });
    try {
      return void (await git(args, { cwd: note.top, env: UNHINDERED }));
    } catch (error) {
      await removeCheckout(top, note.top).catch(() => undefined);
      // Git stumbles over a worktree that another process is just adding.
      if (tries === TRIES || !/commondir|\.lock/.test(describeError(error))) throw error;
      await wait(0.05 * tries);
    }
  }
}

/** Makes a detached checkout of `note.base`, and gives what the user should know of it. `prefix` is the project's. */
export async function makeCheckout(checkout: Checkout, prefix: string): Promise<string[]> {
  const { top, note } = checkout;
  try {
    await addWorktree(checkout);
    const [empty] = await Promise.all([fillSubmodules(note.top, top), copyIncluded(checkout, prefix)]);
    fs.mkdirSync(path.join(top, prefix), { recursive: true });
    return empty.length
      ? [
          `These submodules are not fetched in the project, so the checkout lacks them: ${listSome(empty)}. Run 'git submodule update --init --recursive'.`,
        ]
      : [];
  } catch (error) {
    await removeCheckout(top, note.top).catch(() => undefined);
    const cause = describeError(error);
    const advice = /space|quota|unable to write/i.test(cause) ? ' The disk may be full: free some space.' : '';
    throw new UserError(`No checkout could be made at ${top}.${advice} ${cause}`);
  }
}

/** What differs from `HEAD`, with a new folder as one entry. Paths are from the checkout's top. */
async function uncommittedIn(top: string): Promise<string[]> {
  const args = ['status', '--porcelain', '-z', '--no-renames', '--untracked-files=normal'];
  return (await gitList(args, inCheckout(top))).map((entry) => entry.slice(3));
}

/** Has `run` carry out the commands, unless the same ones have set this checkout up. Says whether files may be new. */
export async function setUpOnce(
  checkout: Checkout,
  commands: readonly Command[],
  run: (commands: readonly Command[]) => Promise<void>,
): Promise<boolean> {
  const setUpBy = sha256(JSON.stringify(commands));
  if (checkout.note.setUpBy === setUpBy) return false;
  const madeBySetup = new Set(checkout.note.madeBySetup);
  if (commands.length) {
    const before = new Set(await uncommittedIn(checkout.top));
    // Also after a failure: the next try finds these files there already.
    await run(commands).finally(async () => {
      for (const entry of await uncommittedIn(checkout.top)) if (!before.has(entry)) madeBySetup.add(entry);
      updateNote(checkout, { madeBySetup: [...madeBySetup] });
    });
  }
  updateNote(checkout, { setUpBy, setUpAt: Date.now() });
  if (commands.length) await wait(TICK_SECONDS);
  return commands.length > 0 || madeBySetup.size > 0;
}
