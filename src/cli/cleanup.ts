import * as path from 'node:path';
import { rootOfConfig } from '../core/project';
import { leftCheckouts, prunableRuns, pruneRuns, removeLeftCheckout } from '../core/service/cleanup';
import { currentProject } from '../core/service/locate';
import { plural } from '../core/text';
import { answer, EXIT, say, UsageError } from './terminal';

interface CleanupOptions {
  config?: string;
  yes?: boolean;
  dryRun?: boolean;
  olderThan?: string;
}

const UNIT_SECONDS: Record<string, number> = { '': 1, s: 1, m: 60, h: 3600, d: 86_400 };

function secondsIn(age = '0'): number {
  const [, amount, unit = ''] = /^(\d+(?:\.\d+)?)([smhd]?)$/i.exec(age.trim()) ?? [];
  if (!amount) throw new UsageError('--older-than takes an age such as 90, 30m, 12h or 7d.');
  return Number(amount) * (UNIT_SECONDS[unit.toLowerCase()] ?? 1);
}

export async function cleanWorkspaces(
  options: CleanupOptions & {
    run?: string;
    successful?: boolean;
    failed?: boolean;
    cancelled?: boolean;
    orphans?: boolean;
    allProjects?: boolean;
  },
): Promise<number> {
  const wanted = {
    successful: options.successful,
    failed: options.failed,
    cancelled: options.cancelled,
    orphan: options.orphans,
  };
  const filtered = Object.values(wanted).some(Boolean);
  if (options.allProjects && filtered)
    throw new UsageError('--all-projects cannot be combined with --successful, --failed, --cancelled or --orphans.');
  const age = secondsIn(options.olderThan);
  const configFile = options.config && path.resolve(options.config);
  const root = configFile ? rootOfConfig(configFile) : currentProject();
  const all = await leftCheckouts(root, configFile, Boolean(options.allProjects));
  const chosen = all.filter(
    ({ status, note, ageSeconds }) =>
      (!filtered || wanted[status]) && (!options.run || note.run.endsWith(options.run)) && ageSeconds >= age,
  );
  if (!options.yes || options.dryRun) {
    for (const { folder, status } of chosen) answer(`${status}  ${folder}`);
    say(
      chosen.length
        ? `${plural(chosen.length, 'checkout')} would be removed. Add --yes to do it; their work is stored as commits first.`
        : 'There are no checkouts to remove.',
    );
    return EXIT.done;
  }
  for (const checkout of chosen) {
    const { removed, commit, ignored } = await removeLeftCheckout(checkout);
    answer(
      removed
        ? `Removed ${checkout.folder}${commit ? `; its work is commit ${commit}` : ''}`
        : `Kept ${checkout.folder}: it holds files that Git cannot store. Remove it by hand once you have what you need.`,
    );
    if (ignored) say(ignored);
  }
  if (!chosen.length) say('There are no checkouts to remove.');
  return EXIT.done;
}

export async function cleanRuns(options: CleanupOptions & { keep: number }): Promise<number> {
  const root = currentProject();
  const keys = prunableRuns(root, options.keep, secondsIn(options.olderThan));
  if (keys.length) answer(keys.join('\n'));
  const removes = options.yes && !options.dryRun;
  if (removes && !(await pruneRuns(root, keys)))
    say(
      'The checkpoints are in use, so their space is not freed yet. Run this again when no run or plan is under way.',
    );
  say(
    removes || !keys.length
      ? `Removed ${plural(keys.length, 'run')}.`
      : `${plural(keys.length, 'run')} would be removed, with their results and their undo. Add --yes to do it.`,
  );
  return EXIT.done;
}
