import { readIfPresent } from '../files';
import { describeStage, runTitle } from '../records/describe';
import type { RunRecord } from '../records/record';
import type { StageState } from '../records/state';
import { summaryLines } from '../records/summary';
import { clip, fenced, listSome } from '../text';
import { storeOf } from './branch/place';
import { type ChangedFile, changesOf, netChanges, sharesOf } from './changes/changes';

const MOST_OUTPUT_CHARS = 20_000;

interface Listed {
  files: ChangedFile[];
  /** The other stages that may have changed them. */
  others: string[];
}

/** Lists each change once: under the stage that says it made it, or else the first of those that were at work. */
async function changesByStage({ state, folder }: RunRecord): Promise<Map<string, Listed>> {
  const store = storeOf({ state, folder });
  const owners = new Map<string, string[]>();
  for (const { id, changeSets } of state.stages.values())
    for (const set of changeSets) {
      if (!owners.has(set)) owners.set(set, []);
      owners.get(set)?.push(id);
    }
  const found = new Map<string, { files: ChangedFile[]; groups: Set<string[]> }>();
  for (const { set, files } of (await sharesOf(store, state, undefined)).shares) {
    const reports = Object.entries(set.reportedBy ?? {});
    const reporters = new Map(reports.flatMap(([id, paths]) => paths.map((path) => [path, [id]])));
    for (const file of files) {
      const group = reporters.get(file.path) ?? owners.get(set.id) ?? [];
      const [stage = ''] = group;
      const entry = found.get(stage) ?? { files: [], groups: new Set() };
      entry.files.push(file);
      found.set(stage, { files: entry.files, groups: entry.groups.add(group) });
    }
  }
  const listed = new Map<string, Listed>();
  for (const [stage, { files, groups }] of found) {
    const others = [...new Set([...groups].flat())].filter((id) => id !== stage);
    listed.set(stage, { files: await netChanges(store, files), others });
  }
  return listed;
}

async function changesInWorktree(record: RunRecord, { id, result }: StageState): Promise<Listed | undefined> {
  const changes = result?.commits && (await changesOf(record, id).catch(() => undefined));
  return changes && { files: changes.files, others: [] };
}

/** One Markdown page for a pull request. What agents wrote is fenced, so it cannot become links, images or HTML there. */
export async function reportOf(record: RunRecord): Promise<string> {
  const { state, folder } = record;
  const lines = [`# ${runTitle(state).replace(/[<>[\]!]/g, '\\$&')}`, '', ...summaryLines(state, false)];
  const inProject = await changesByStage(record).catch(() => undefined);
  for (const stage of state.stages.values()) {
    if (stage.mode === 'input' || stage.status === 'pending') continue;
    const output = stage.status === 'succeeded' ? readIfPresent(folder.result(stage.id, 'output')) : stage.error;
    const { files = [], others = [] } = (await changesInWorktree(record, stage)) ?? inProject?.get(stage.id) ?? {};
    const shared = others.length ? `, together with ${listSome(others)}` : '';
    lines.push(`## ${stage.id}: ${describeStage(stage)}`, '');
    if (files.length)
      lines.push(
        `Files changed${shared}:`,
        '',
        fenced('text', files.map(({ path, undone }) => path + (undone ? ' (undone)' : '')).join('\n')),
        '',
      );
    if (output?.trim())
      lines.push(
        '<details><summary>Output</summary>',
        '',
        fenced('markdown', clip(output, MOST_OUTPUT_CHARS)),
        '',
        '</details>',
        '',
      );
  }
  return lines.join('\n');
}
