import { isFinished } from '../../records/state';
import { showCommand } from '../../secrets';
import { clip, fenced, inlineCode, listSome } from '../../text';
import type { CommandStage, GateStage, Part } from '../../workflow/graph';
import type { Work } from '../context';
import { readableResult } from '../review/readable';
import { renderParts, renderPrompt, sentText } from '../stages/prompt';
import { commandsOnOtherCode } from './checks';
import type { HeldCommands } from './held-commands';
import { inheritedVariables } from './variables';

/** A variable may hold a whole answer, which the stage that gave it shows in full. */
const ANSWER_CHARS = 2000;

/** What is not known yet stays a token. */
async function showPart(work: Work, held: HeldCommands, part: Part): Promise<string> {
  if (part.kind === 'committed-file') return `{{file:${part.path}}}`;
  if (part.kind !== 'artifact') return sentText(await renderParts(work, [part]));
  const stage = held.besides(work.stage.id, part.stage);
  const source = work.run.journal.stage(stage);
  if (!source || !isFinished(source)) return `{{${stage}.${part.name}}}`;
  return clip(sentText(await renderParts(work, [{ ...part, stage }])).trim(), ANSWER_CHARS);
}

async function showCommandStage(work: Work, held: HeldCommands, command: CommandStage): Promise<string> {
  const declared = Object.entries(command.env).map(async ([name, parts]) => {
    const pieces = await Promise.all(parts.map((part) => showPart(work, held, part)));
    return [name, pieces.join('')];
  });
  const variables = [
    ...inheritedVariables(command, work.run.project, work.run.projectFolder.root),
    ...(await Promise.all(declared)),
  ];
  const lines = [...variables.map(([name, value]) => `${name}=${value}`), showCommand(command.run)];
  return `${inlineCode(held.besides(work.stage.id, command.id))}\n\n${fenced('sh', lines.join('\n'))}`;
}

/** A result of several lines stands apart, so that its first heading or list is still one. */
function quoted(piece: string): string {
  const readable = readableResult(piece);
  return readable !== piece && readable.includes('\n') ? `\n\n${readable}\n\n` : readable;
}

/** All that the person is asked to approve, as Markdown. `reason` is why they are asked again. */
export async function gateText(work: Work<GateStage>, held: HeldCommands, reason: string | undefined): Promise<string> {
  const { run, stage } = work;
  const behind = run.journal.run.planOnly ? [] : held.behind(stage.id);
  const commands = await Promise.all(behind.map((command) => showCommandStage(work, held, command)));
  const outdated = await commandsOnOtherCode(run, stage, held, false);
  const prompt = await renderPrompt(work, stage.prompt, 'executor');
  const parts = [
    reason && `**Asking again:** ${reason}`,
    sentText(prompt.map((piece) => (typeof piece === 'string' ? quoted(piece) : piece))).trim(),
    outdated.length && `The code has changed since ${listSome(outdated.map(inlineCode))} ran.`,
    commands.length && '**Approving lets these commands run:**',
    ...commands,
  ];
  return run.project.masker.mask(parts.filter(Boolean).join('\n\n'));
}
