import { sha256OfFile } from '../hash';
import { runProgram } from '../process/run';
import { strictCommand } from '../process/strict-shell';
import { Masker, type MaskStream, showCommand } from '../secrets';
import { callAgent } from './call';
import { CallLog } from './call-log';
import { CommandOutput, withoutColour } from './command-output';
import type { AgentCall, AgentOutcome, CallListener, CommandCall, CommandOutcome, Executor } from './executor';
import { GrowingFile } from './growing-file';
import type { Project } from './open-project';
import { isCli } from './registry';

/** A command's log and its answer are the same text, and scanning is most of what a long one costs. */
class MaskedAlready extends Masker {
  override stream(): MaskStream {
    return { push: (chunk) => chunk, flush: () => '' };
  }
}

/** Runs agents and commands on this machine, with this process's environment. */
export class LocalExecutor implements Executor {
  constructor(private readonly project: Project) {}

  async callAgent(
    { files, ...call }: AgentCall,
    { signal, emit, ask, beforeRetry }: CallListener,
  ): Promise<AgentOutcome> {
    const agent = this.project.agents.get(call.agent);
    const [streamed, activity] = [new GrowingFile(files.answer), new GrowingFile(files.activity, 'a')];
    try {
      const { answer, ...outcome } = await callAgent(this.project, {
        ...call,
        agent,
        signal,
        askPermission: ask,
        logFile: files.log,
        onEvent(event) {
          if (event.type === 'text') streamed.write(event.text);
          else activity.write(`${JSON.stringify(event)}\n`);
          emit(event);
        },
        beforeRetry:
          beforeRetry &&
          ((retry, failure) => {
            streamed.close();
            return beforeRetry(retry, failure);
          }),
      });
      // An agent that prints events may say more along the way than its final answer.
      const printsEvents = isCli(agent.adapter) && agent.adapter.decode;
      if (printsEvents || !answer || streamed.length !== answer.length) streamed.replace(answer);
      return { ...outcome, answerSha256: sha256OfFile(files.answer) };
    } finally {
      streamed.close();
      activity.close();
    }
  }

  async runCommand({ files, variables, ...call }: CommandCall, signal: AbortSignal): Promise<CommandOutcome> {
    const { agents } = this.project;
    const masker = this.project.masker.knowing(Object.entries(variables ?? {}));
    const log = new CallLog(files.log, new MaskedAlready([]), {
      cli_executable: masker.mask(showCommand(call.command)).replace(/\s+/g, ' '),
    });
    const output = new CommandOutput(files.answer);
    const plain = { stdout: withoutColour(), stderr: withoutColour() };
    const masks = { stdout: masker.stream(), stderr: masker.stream() };
    // Colours go first: one that splits a secret would hide it from the mask.
    const listen = (stream: 'stdout' | 'stderr', chunk?: string): void => {
      const text = plain[stream](chunk);
      const masked = masks[stream].push(text) + (chunk === undefined ? masks[stream].flush() : '');
      log.write(stream, masked);
      output.add(masked);
    };
    const environment = { ...agents.environmentOf(), ...variables };
    const exit = await runProgram({
      ...call,
      command: typeof call.command === 'string' ? strictCommand(call.command, call.cwd, environment) : call.command,
      environment,
      signal,
      onStdout: (text) => listen('stdout', text),
      onStderr: (text) => listen('stderr', text),
    }).finally(() => {
      listen('stdout');
      listen('stderr');
      log.close();
      output.close();
    });
    return { exit, tail: output.tail };
  }
}
