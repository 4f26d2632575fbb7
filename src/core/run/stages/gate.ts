import * as path from 'node:path';
import { writeNew } from '../../files';
import type { GateStage } from '../../workflow/graph';
import { type Product, StageFailure, type Work } from '../context';
import type { Gates } from '../gates';
import { renderPrompt, savedText } from './prompt';
import { plainProduct } from './stage';

/** A rejection stands for the rest of its run. A new run asks again. */
function sameQuestion({ run, stage, key }: Work): Parameters<Gates['answerTo']>[2] {
  const decision = run.decisions.get(stage.id);
  const earlier = decision?.action === 'run' ? decision.earlier : undefined;
  if (earlier?.stage.key !== key) return undefined;
  const { attempt, gate, status } = earlier.stage;
  if (earlier.source.folder.key === run.folder.key) return { attempt, answer: gate?.answer };
  return gate?.answer && status !== 'failed' ? { answer: gate.answer } : undefined;
}

export async function runGateStage(work: Work<GateStage>): Promise<Product> {
  const { run, stage } = work;
  const file = path.join(work.folder, 'gate.md');
  writeNew(file, run.agents.masker.mask(savedText(await renderPrompt(work, stage.prompt, 'executor'))).trim());
  run.journal.add({ event_type: 'gate_opened', node_id: stage.id, text_file: file });
  const { approved, note } = await run.gates.answerTo(stage.id, work.signal, sameQuestion(work));
  await run.tracker.take(true);
  if (approved) return plainProduct(run, stage, note);
  throw new StageFailure(
    note ? `Rejected: ${note}` : 'Rejected.',
    'other',
    note || 'The person rejected this without a note.',
  );
}
