import { posix, sep } from 'node:path';
import {
  apply as applyWork,
  changes as changesOf,
  patch as patchOf,
  undo as undoChanges,
} from '../core/service/changes';
import { events, findRun } from '../core/service/history';
import { currentProject } from '../core/service/locate';
import { type RunState, whyNothingToApply } from '../core/service/model';
import { listSome, plural } from '../core/text';
import { answer, EXIT, printable, say } from './terminal';

const NOT_COVERED = 'Ignored files are not covered.';

function nameSharers(stage: string | undefined, stages: readonly string[]): void {
  if (stage !== undefined && stages.length > 1)
    say(`These stages ran at the same time and share their changes: ${listSome(stages, 20)}.`, 'yellow');
}

/** Says where changes are that are not among those of the project. */
function nameOtherChanges(run: RunState, only: string | undefined): void {
  const stages = [...run.stages.values()].filter(
    ({ id, group }) => only === undefined || id === only || group === only,
  );
  const inWorktrees = stages.filter(
    ({ result, changeSets }) => result?.commits?.before !== result?.commits?.after && !changeSets.length,
  );
  if (inWorktrees.length)
    say(
      `The changes of ${listSome(inWorktrees.map(({ id }) => id))} are in a worktree, not in the project. Name the stage to 'crewdeck diff' or 'crewdeck apply'.`,
    );
  const cutOff = stages.filter(({ status }) => status === 'cancelled' && run.status === 'interrupted');
  if (cutOff.length) say(`The run was killed in ${listSome(cutOff.map(({ id }) => id))}.`, 'yellow');
}

export async function diff(
  run: string,
  stage: string | undefined,
  { nameOnly }: { nameOnly?: boolean },
): Promise<number> {
  const record = events(findRun(currentProject(), run));
  const changes = await changesOf(record.ref, stage);
  const paths = (flag: 'undone' | 'mayBeYours'): string[] =>
    changes.files.filter((file) => file[flag]).map(({ path }) => path);
  nameSharers(stage, changes.stages);
  if (!changes.commits) nameOtherChanges(record.state, stage);
  if (changes.ignored?.length)
    say(`Left out, because they were ignored before or after: ${listSome(changes.ignored, 20)}.`);
  if (changes.saved.length) say(`Left out, because you saved them meanwhile: ${listSome(changes.saved, 20)}.`);
  if (paths('mayBeYours').length)
    say(`Not known to be the agent's edits, so they may be yours: ${listSome(paths('mayBeYours'), 20)}.`);
  if (paths('undone').length) say(`Undone since: ${listSome(paths('undone'), 20)}.`);
  if (!changes.files.length) say(`No file was changed. ${NOT_COVERED}`);
  else if (nameOnly) answer(changes.files.map(({ path }) => path).join('\n'));
  else {
    const patch = await patchOf(record.ref, changes);
    process.stdout.write(process.stdout.isTTY ? printable(patch) : patch);
  }
  return EXIT.done;
}

export async function undo(
  run: string,
  stage: string | undefined,
  redo: boolean,
  { file, dryRun }: { file?: string[]; dryRun?: boolean },
): Promise<number> {
  const record = events(findRun(currentProject(), run));
  const report = await undoChanges(record.ref, {
    stages: stage === undefined ? undefined : [stage],
    files: file?.map((name) => posix.normalize(name.replaceAll(sep, '/'))),
    redo,
    preview: dryRun,
  });
  nameSharers(stage, report.stages);
  nameOtherChanges(record.state, stage);
  const merged = new Set(report.merged);
  const remark = (path: string): string => (merged.has(path) ? ' (merged with your later edits)' : '');
  if (report.files.length) answer(report.files.map((path) => path + remark(path)).join('\n'));
  if (report.index.length) {
    const done = dryRun ? `Would be ${redo ? 'staged again' : 'unstaged'}` : redo ? 'Staged again' : 'Unstaged';
    say(`${done}: ${listSome(report.index, 20)}.`);
  }
  for (const { path, why } of report.leftAlone) say(`Left alone: ${path}, because ${why}.`);
  for (const path of report.mayBeYours) say(`Left alone: ${path}, because it may be yours.`, 'yellow');
  if (report.mayBeYours.length) say('To undo such a file too, name it with --file.');
  for (const { path, why } of report.notRestored) say(`Left alone: ${path}, because ${why}.`, 'yellow');
  const [verb, back] = redo ? ['Redid', 'undo'] : ['Undid', 'redo'];
  const count = new Set([...report.files, ...report.index]).size;
  if (!count)
    say(`There is nothing ${report.mayBeYours.length ? 'else ' : ''}to ${redo ? 'redo' : 'undo'}. ${NOT_COVERED}`);
  else if (dryRun) say(`${plural(count, 'file')} would change.`);
  else
    say(
      `${verb} ${plural(count, 'file')}${report.branch ? ` on the branch '${report.branch}'` : ''}. ${NOT_COVERED} To reverse this: crewdeck ${back} ${record.state.id}${stage ? ` ${stage}` : ''}`,
    );
  if (!report.notRestored.length) return EXIT.done;
  say(
    `Cannot be restored: ${listSome(
      report.notRestored.map(({ path }) => path),
      20,
    )}.`,
    'yellow',
  );
  return EXIT.failed;
}

export async function apply(run: string, stage: string | undefined): Promise<number> {
  const record = events(findRun(currentProject(), run));
  const files = await applyWork(record.ref, stage);
  const { id, branch } = record.state;
  if (files.length) answer(files.join('\n'));
  say(
    files.length
      ? `Applied ${plural(files.length, 'file')}. To reverse this: crewdeck undo ${id}${stage && branch === undefined ? ` ${stage}` : ''}`
      : whyNothingToApply(record.state),
  );
  return EXIT.done;
}

export async function discard(word: string): Promise<number> {
  const record = events(findRun(currentProject(), word));
  const commits = await (await import('../core/service/branches')).discard(record.ref);
  const named = commits.map((commit) => `commit ${commit.slice(0, 12)}`).join(' and ');
  const rescue = named && ` Until Git collects it, the work is ${named}.`;
  say(`Removed the branch '${record.state.branch}' and its checkout.${rescue}`);
  return EXIT.done;
}
