import * as vscode from 'vscode';
import { callsForSetUp } from '../core/agents/setup-advice';
import { clip } from '../core/text';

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

/** Shows a notification whose buttons are the keys of `choices`. Nothing waits for the user to notice it. */
export function notify(level: keyof typeof SHOW, message: string, choices: Choices = {}): void {
  const labels = Object.keys(choices).filter((label) => choices[label]);
  void SHOW[level](inert(message), ...labels).then((label) => {
    const chosen = label && choices[label];
    if (chosen) return reportErrors(chosen);
    return undefined;
  });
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
    log?.error(error instanceof Error ? String(error.cause ?? error.stack) : String(error));
    const message = error instanceof Error ? error.message : String(error);
    notify('error', message, {
      'Set Up Agents': callsForSetUp(message) && (() => vscode.commands.executeCommand('crewdeck.setUpAgents')),
    });
  }
}

export function registerCommands(commands: Record<string, (...args: never[]) => unknown>): vscode.Disposable {
  return vscode.Disposable.from(
    ...Object.entries(commands).map(([name, run]) =>
      vscode.commands.registerCommand(`crewdeck.${name}`, (...args: never[]) => reportErrors(() => run(...args))),
    ),
  );
}
