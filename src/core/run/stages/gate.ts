import * as path from 'node:path';
import { writeNew } from '../../files';
import type { GateStage } from '../../workflow/graph';
import { type Product, StageFailure, type Work } from '../context';
import type { Gates } from '../gates';
import { renderPrompt, savedText } from './prompt';
import { plainProduct } from './stage';

async function open(work: Work<GateStage>): Promise<void> {
  const { run, stage, decision } = work;
  const file = path.join(work.folder, 'gate.md');
  writeNew(file, run.project.masker.mask(savedText(await renderPrompt(work, stage.prompt, 'executor'))).trim());
  run.journal.add({ event_type: 'gate_opened', node_id: stage.id, text_file: file });
  // The same question was answered in a run that was killed, and this one goes on from that.
  const { status, gate } = decision?.earlier?.stage ?? {};
  if (status === 'waiting' && gate?.answer)
    run.journal.add({ event_type: 'gate_answered', node_id: stage.id, ...gate.answer });
}

export async function runGateStage(work: Work<GateStage>, gates: Gates): Promise<Product> {
  const { run, stage } = work;
  if (run.journal.stage(stage.id)?.status !== 'waiting') await open(work);
  const { approved, note } = await gates.answerTo(stage.id, work.signal);
  await run.projectFolder.checkpoint();
  if (approved) return plainProduct(run, stage, note);
  throw new StageFailure(
    note ? `Rejected: ${note}` : 'Rejected.',
    'rejected',
    note || 'The person rejected this without a note.',
  );
}
