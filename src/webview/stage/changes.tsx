import type { JSX } from 'preact';
import { useEffect, useState } from 'preact/hooks';
import { changeSetIdsOf } from '../../core/records/change-sets';
import type { RunState, StageState } from '../../core/records/state';
import type { StageChanges } from '../../core/run/changes/changes';
import { listSome } from '../../core/text';
import { Badge, Button, Callout, Empty, Icon } from '../controls';
import { act, host } from '../host';

const MOST_LISTED = 500;

export function Changes({ run, stage }: { run: RunState; stage: StageState }): JSX.Element | null {
  const [changes, setChanges] = useState<StageChanges | Error>();
  const version = JSON.stringify([
    run.key,
    stage.id,
    stage.result?.commits,
    run.status,
    changeSetIdsOf(run, stage).map((id) => run.changeSets.get(id)),
  ]);
  useEffect(() => void host.changes(stage.id).then(setChanges, setChanges), [version]);
  if (!changes) return null;
  if ('message' in changes) return <Callout level="warning">{changes.message}</Callout>;
  const { files, stages, saved, commits } = changes;
  const [id, idle] = [stage.id, run.status !== 'running' && !run.branchState?.isDiscarded];
  const hasRivals = [...run.stages.values()].some(
    (other) => other.result?.commits && other.worktree !== stage.worktree,
  );
  return (
    <>
      {stages.length > 1 && (
        <Callout level="info">
          These stages ran at the same time and share their changes: {listSome(stages, 10)}.
        </Callout>
      )}
      {files.length > 0 && (
        <div class="row">
          <Button primary label="Open All Changes" does={{ do: 'openChanges', stage: id }} />
          {commits &&
            idle &&
            (stage.changeSets.length ? (
              <Button label="Undo Applying" does={{ do: 'undo', stage: id }} />
            ) : (
              <Button label="Apply to Project" does={{ do: 'applyWorktree', stage: id }} />
            ))}
          {commits && hasRivals && (
            <Button label="Compare with Alternative" does={{ do: 'compareWorktrees', stage: id }} />
          )}
          {!commits && idle && files.some(({ undone }) => !undone) && (
            <Button label="Undo Stage" does={{ do: 'undo', stage: id }} />
          )}
          {!commits && idle && files.some(({ undone }) => undone) && (
            <Button label="Redo Stage" does={{ do: 'redo', stage: id }} />
          )}
        </div>
      )}
      <ul class="files">
        {files.slice(0, MOST_LISTED).map(({ path, before, after, undone, mayBeYours }) => {
          const kind = !before ? 'added' : after ? 'modified' : 'removed';
          return (
            <li key={path} class={undone ? 'undone' : undefined}>
              <button
                type="button"
                title={`${path}, ${kind}`}
                onClick={() => act({ do: 'openChanges', stage: id, file: path })}
              >
                <Icon
                  id={`diff-${kind}`}
                  colour={`gitDecoration.${kind === 'removed' ? 'deleted' : kind}ResourceForeground`}
                />
                <span>{path}</span>
              </button>
              {undone && <Badge>undone</Badge>}
              {mayBeYours && (
                <Badge title="It is not known to be the agent's edit, so Undo Stage leaves it unless you choose it.">
                  may be yours
                </Badge>
              )}
              {!commits && idle && (
                <Button
                  icon={undone ? 'redo' : 'discard'}
                  label={`${undone ? 'Redo' : 'Undo'} ${path}`}
                  does={{ do: undone ? 'redo' : 'undo', stage: id, file: path }}
                />
              )}
            </li>
          );
        })}
      </ul>
      <Empty>
        {files.length ? '' : 'No file was changed. '}
        {files.length > MOST_LISTED && `${files.length - MOST_LISTED} more are not listed. `}
        {saved.length > 0 && `Left out, because you saved or moved them meanwhile: ${listSome(saved)}. `}
        {commits ? `This work is in the worktree ${stage.worktree}.` : 'Ignored files are not covered.'}
      </Empty>
    </>
  );
}
