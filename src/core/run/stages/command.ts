import { copyFileSync } from 'node:fs';
import { CallLog } from '../../agents/call-log';
import { summarise } from '../../agents/failure';
import { describeEnding, runProgram } from '../../process/run';
import { describeArtifact } from '../../records/results';
import { redactArguments } from '../../secrets';
import type { CommandStage } from '../../workflow/graph';
import { type Product, StageFailure, type Work } from '../context';
import { CallFiles } from './call-files';
import { Printed, withoutColour } from './command-output';
import { renderParts, sentText } from './prompt';
import { enterWorkplace } from './workplace';

const FEEDBACK_CHARS = 12_000;
/** Linux refuses to start a program with a longer variable. */
const MOST_VARIABLE_BYTES = 128_000;

function showCommand(command: string | readonly string[]): string {
  return typeof command === 'string' ? command : redactArguments(command).join(' ');
}

async function variablesOf(work: Work<CommandStage>): Promise<Record<string, string>> {
  const entries = Object.entries(work.stage.env).map(async ([name, parts]) => {
    const value = sentText(await renderParts(work, parts));
    if (Buffer.byteLength(value) > MOST_VARIABLE_BYTES || value.includes('\0')) {
      throw new StageFailure(
        `The value of ${name} is too long for a variable, or not text. Hand over {{<stage>.output_path}} instead.`,
      );
    }
    return [name, value] as const;
  });
  return Object.fromEntries(await Promise.all(entries));
}

export async function runCommandStage(work: Work<CommandStage>): Promise<Product> {
  const { run, stage, signal } = work;
  const { masker } = run.agents;
  const environment = { ...run.agents.environmentOf(), ...(await variablesOf(work)) };
  const shown = masker.mask(showCommand(stage.run));
  const task = { id: 'command', agent: 'command' };
  const files = new CallFiles(work.folder, task, { round: 1 });
  const fields = {
    node_id: stage.id,
    task_id: task.id,
    provider: 'command',
    role: 'command',
    round_num: 1,
    output_file: files.output,
    log_file: files.log,
    prompt_file: files.prompt,
  };
  files.start(`${shown}\n`);
  const place = await enterWorkplace(work, stage.worktree, true);
  run.journal.add({ event_type: 'invocation_started', ...fields });

  const log = new CallLog(files.log, masker, { cli_executable: shown.replace(/\s+/g, ' ') });
  const printed = new Printed(files);
  const streams = { stdout: withoutColour(), stderr: withoutColour() };
  const masks = { stdout: masker.stream(), stderr: masker.stream() };
  // Colours go first: one that splits a secret would hide it from the mask.
  const listen = (stream: 'stdout' | 'stderr', chunk?: string): void => {
    const text = streams[stream](chunk);
    log.write(stream, text);
    printed.add(masks[stream].push(text) + (chunk === undefined ? masks[stream].flush() : ''));
  };
  work.editing?.report(undefined);
  const ending = await runProgram({
    command: stage.run,
    cwd: place.cwd,
    environment,
    signal,
    timeoutSeconds: stage.timeoutSeconds,
    onStdout: (text) => listen('stdout', text),
    onStderr: (text) => listen('stderr', text),
  }).finally(() => {
    listen('stdout');
    listen('stderr');
    log.close();
    files.close();
  });

  const output = printed.finish();
  const passed = ending.kind === 'exit' && ending.code === 0;
  const said = summarise(output);
  const error = `${describeEnding(ending)}${said && `: ${said}`}`;
  run.journal.add(
    passed
      ? { event_type: 'invocation_finished', ...fields }
      : {
          event_type: 'invocation_failed',
          ...fields,
          error,
          failure_kind: ending.kind === 'cancelled' ? 'cancelled' : 'command_failed',
        },
  );
  const commit = await place.leave(signal.aborted ? 'cancelled' : passed ? 'successful' : 'failed');
  if (commit && work.commits) work.commits.after = commit;
  signal.throwIfAborted();
  if (passed) {
    const result = run.folder.result(stage.id, 'output');
    copyFileSync(files.output, result);
    return { artifacts: [describeArtifact(run.folder, 'output', result)] };
  }
  // No agent can mend a program that is not installed.
  const feedback =
    ending.kind === 'not-started'
      ? undefined
      : `The command '${shown}' failed. ${describeEnding(ending)}. The end of its output:\n\n${output.slice(-FEEDBACK_CHARS)}`;
  throw new StageFailure(`'${shown}' failed. ${error}`, 'other', feedback);
}
