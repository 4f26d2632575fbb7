import * as vscode from 'vscode';
import { type FailureCode, needsAgentSetup } from '../core/failure';
import { clip } from '../core/text';
import type { WorkerErrorCause } from '../protocol/worker';

export type Choices = Record<string, (() => unknown) | false | undefined>;

const SHOW = {
  info: vscode.window.showInformationMessage,
  warning: vscode.window.showWarningMessage,
  error: vscode.window.showErrorMessage,
};

/** Notifications, progress messages and input prompts turn `[a](command:b)` into a link, and agents' words must not do that. */
export function inert(text: string): string {
  return clip(text, 1000).replaceAll('](', '] (');
}

/** Pickers, lenses and the status bar draw `$(name)` as an icon. */
export function withoutIcons(text: string): string {
  return text.replaceAll('$(', '\\$(');
}

/** Shows a notification whose buttons are the keys of `choices`. Nothing waits for the user to notice it. */
export function notify(level: keyof typeof SHOW, message: string, choices: Choices = {}): void {
  const labels = Object.keys(choices).filter((label) => choices[label]);
  void SHOW[level](inert(message), ...labels).then((label) => {
    const chosen = label && choices[label];
    if (chosen) return reportErrors(chosen);
    return undefined;
  });
}

/** The button for a failure that setting up an agent would mend. */
export function setUpChoice(code: FailureCode | undefined): Choices {
  return { 'Set Up Agents': needsAgentSetup(code) && (() => vscode.commands.executeCommand('crewdeck.setUpAgents')) };
}

let log: vscode.LogOutputChannel | undefined;

export function logErrorsTo(channel: vscode.LogOutputChannel): void {
  log = channel;
}

/** The one place where a failure becomes a message. The stack goes to the output channel. */
export async function reportErrors(work: () => unknown): Promise<void> {
  try {
    await work();
  } catch (error) {
    if (error instanceof vscode.CancellationError) return;
    const { message, stack, cause } = error instanceof Error ? error : new Error(String(error));
    const fromWorker: Partial<WorkerErrorCause> = Object(cause);
    log?.error(fromWorker.stack ?? stack ?? message);
    notify('error', message, setUpChoice(fromWorker.code));
  }
}

export function registerCommands(commands: Record<string, (...args: never[]) => unknown>): vscode.Disposable {
  return vscode.Disposable.from(
    ...Object.entries(commands).map(([name, run]) =>
      vscode.commands.registerCommand(`crewdeck.${name}`, (...args: never[]) => reportErrors(() => run(...args))),
    ),
  );
}
