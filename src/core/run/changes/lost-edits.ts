import { listSome } from '../../text';
import type { LostEdit } from '../../workspace/lost-edits';
import { StageFailure, type Work } from '../context';

function describe(lost: readonly LostEdit[]): { stages: string; files: string } {
  return {
    stages: listSome([...new Set(lost.flatMap(({ stages }) => stages))].map((id) => `'${id}'`)),
    files: listSome([...new Set(lost.map(({ path }) => path))], 20),
  };
}

/** Does a stage's work, and fails it if it wiped out the edit of a stage that ran at the same time. */
export async function keepingOthersEdits<T>({ run, stage }: Work, work: () => Promise<T>): Promise<T> {
  const [result, lost] = await run.projectFolder.during(stage.id, work);
  const sure = lost.filter(({ isSure }) => isSure);
  const { stages, files } = describe(sure.length ? sure : lost);
  if (sure.length)
    throw new StageFailure(
      `It ran at the same time as ${stages}, whose edit is now gone from: ${files}. Before you go on, make that edit again with 'crewdeck resume ${run.journal.folder.id} --from ${sure[0]?.stages[0]}'. To keep the stages apart, let one need the other.`,
    );
  if (lost.length)
    run.journal.note(
      'warning',
      'edit_overwritten',
      `Edited while ${stages} ran too, and overwritten or removed since: ${files}.`,
      stage.id,
    );
  return result;
}
