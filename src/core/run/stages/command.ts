import { copyFileSync } from 'node:fs';
import type { Failure } from '../../failure';
import { writeNew } from '../../files';
import { describeExit } from '../../process/run';
import { lacksProgram } from '../../process/strict-shell';
import { describeArtifact } from '../../records/results';
import { MASK, showCommand } from '../../secrets';
import type { CommandStage } from '../../workflow/graph';
import { type Product, StageFailure, type Work } from '../context';
import { callFiles } from './call-files';
import { reasonIn } from './command-reason';
import { maskedSources, renderParts, sentText } from './prompt';
import { inWorkspace } from './workspace';

const FEEDBACK_CHARS = 12_000;
/** Linux refuses to start a program with a longer variable. */
const MOST_VARIABLE_BYTES = 128_000;

async function variablesOf(work: Work<CommandStage>): Promise<Record<string, string>> {
  const entries = Object.entries(work.stage.env).map(async ([name, parts]) => {
    const [source] = maskedSources(work.run, parts);
    if (source)
      throw new StageFailure(
        `${name} would get ${MASK} in place of a secret in the result of '${source}', so the command was not run. Pass a secret as {{env:NAME}}, or fetch it in the command that needs it.`,
      );
    const value = sentText(await renderParts(work, parts));
    if (Buffer.byteLength(value) > MOST_VARIABLE_BYTES || value.includes('\0')) {
      throw new StageFailure(
        `The value of ${name} is too long for a variable, or not text. Pass {{<stage>.output_path}} instead.`,
      );
    }
    return [name, value] as const;
  });
  const branch = work.run.stageCheckouts?.branch.name;
  return { ...(branch && { CREWDECK_BRANCH: branch }), ...Object.fromEntries(await Promise.all(entries)) };
}

export async function runCommandStage(work: Work<CommandStage>): Promise<Product> {
  const { run, stage, signal } = work;
  const { journal } = run;
  const variables = await variablesOf(work);
  const shown = run.project.masker.mask(showCommand(stage.run));
  const files = callFiles(work.folder, { id: 'command', agent: 'command' }, { round: 1 });
  const fields = {
    node_id: stage.id,
    task_id: 'command',
    provider: 'command',
    role: 'command',
    round_num: 1,
    output_file: files.answer,
    log_file: files.log,
    prompt_file: files.prompt,
  };
  writeNew(files.prompt, `${shown}\n`);

  const { exit, tail, failure } = await inWorkspace(work, { readOnly: false, keepsEdits: true }, async ({ folder }) => {
    journal.add({ event_type: 'invocation_started', ...fields });
    const call = { command: stage.run, cwd: folder, variables, timeoutSeconds: stage.timeoutSeconds, files };
    const outcome = await run.executor.runCommand(call, signal);
    if (outcome.exit.kind === 'exit' && outcome.exit.code === 0) {
      journal.add({ event_type: 'invocation_finished', ...fields });
      return { ...outcome, failure: undefined };
    }
    const said = reasonIn(outcome.tail);
    const failed: Failure = {
      code: outcome.exit.kind === 'cancelled' ? 'cancelled' : 'command_failed',
      message: `${describeExit(outcome.exit)}${said && `: ${said}`}`,
    };
    journal.add({ event_type: 'invocation_failed', ...fields, error: failed.message, failure_kind: failed.code });
    return { ...outcome, failure: failed };
  });
  signal.throwIfAborted();
  if (!failure) {
    const result = journal.folder.result(stage.id, 'output');
    copyFileSync(files.answer, result);
    return { artifacts: [describeArtifact(journal.folder, 'output', result)] };
  }
  // No agent can mend a program that is not installed.
  const feedback = lacksProgram(exit, tail)
    ? undefined
    : `The command '${shown}' failed. ${describeExit(exit)}. The end of its output:\n\n${tail.slice(-FEEDBACK_CHARS)}`;
  throw new StageFailure(`'${shown}' failed. ${failure.message}`, failure.code, feedback);
}
