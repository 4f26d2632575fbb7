import { readIfPresent } from '../files';
import { describeStage, runTitle } from '../records/describe';
import type { RunRecord } from '../records/record';
import { summaryLines } from '../records/summary';
import { clip, fenced } from '../text';
import { changesOf } from './changes/changes';

const MOST_OUTPUT_CHARS = 20_000;

/** One Markdown page for a pull request. What agents wrote is fenced, so it cannot become links, images or HTML there. */
export async function reportOf(record: RunRecord): Promise<string> {
  const { state, folder } = record;
  const lines = [`# ${runTitle(state).replace(/[<>[\]!]/g, '\\$&')}`, '', ...summaryLines(state, false)];
  for (const stage of state.stages.values()) {
    if (stage.mode === 'input' || stage.status === 'pending') continue;
    const output = stage.status === 'succeeded' ? readIfPresent(folder.result(stage.id, 'output')) : stage.error;
    // Asking looks through every stage, so it is spared for those that changed nothing.
    const hasChanges = stage.changeSets.length > 0 || stage.result?.commits;
    const changes = hasChanges ? await changesOf(record, stage.id).catch(() => undefined) : undefined;
    const { files = [], stages = [] } = changes ?? {};
    const shared = stages.length > 1 ? `, together with ${stages.filter((id) => id !== stage.id).join(', ')}` : '';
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
