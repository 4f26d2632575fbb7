import * as vscode from 'vscode';
import type { RunRef } from '../../protocol/worker';
import type { Services } from '../services';
import { chosen } from '../workspace';

const DRAFTS = 'runDrafts';
const MOST_KEPT = 50;

interface Question {
  title: string;
  placeholder?: string;
  prompt?: string;
  /** What is wrong with the text, if anything. */
  validate?(text: string): string | undefined;
}

/** Text that the user has typed and no run has yet. It outlasts a cancel, a failure and a reload. */
export class Draft {
  constructor(
    private readonly memory: vscode.Memento,
    private readonly key: string,
  ) {}

  get text(): string {
    return this.all.find(([key]) => key === this.key)?.[1] ?? '';
  }

  keep(text: string): void {
    const others = this.all.filter(([key]) => key !== this.key);
    void this.memory.update(DRAFTS, text ? [...others, [this.key, text]].slice(-MOST_KEPT) : others);
  }

  /** Opens a box with the draft in it, and keeps each key that is typed. */
  async ask({ validate, ...options }: Question): Promise<string> {
    const box = Object.assign(vscode.window.createInputBox(), options, { value: this.text, ignoreFocusOut: true });
    const answer = new Promise<string | undefined>((resolve) => {
      box.onDidChangeValue((text) => {
        box.validationMessage = undefined;
        this.keep(text);
      });
      box.onDidAccept(() => {
        box.validationMessage = validate?.(box.value);
        if (!box.validationMessage) resolve(box.value);
      });
      box.onDidHide(() => resolve(undefined));
    });
    box.show();
    return chosen(await answer.finally(() => box.dispose()));
  }

  private get all(): [key: string, text: string][] {
    return this.memory.get(DRAFTS, []);
  }
}

/** A gate's note, a reply or the note for a retry, wherever it is typed. */
export function noteFor({ context }: Services, { root, key }: RunRef, stage: string): Draft {
  return new Draft(context.workspaceState, JSON.stringify([root, key, stage]));
}
