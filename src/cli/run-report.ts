import { existsSync } from 'node:fs';
import * as path from 'node:path';
import { describeProgress, describeSpent, elapsed } from '../core/records/describe';
import type { RunFolder } from '../core/records/layout';
import { readManifest } from '../core/records/manifest';
import { type RunState, spentBy, waitingGates } from '../core/records/state';
import { EXIT, howToUndo, nearby, quoted, say } from './terminal';

const MOST_GATES_SHOWN = 10;

/** What to type to go on with this run. */
export function commandToRun({ state, folder }: { state: RunState; folder: RunFolder }): string {
  const { config_file: config } = readManifest(folder) ?? {};
  return [
    'crewdeck run',
    quoted(nearby(path.resolve(folder.root, state.identity))),
    config && `--config ${quoted(nearby(config))}`,
    state.mockAsked && '--mock',
    state.planOnly && '--plan',
  ]
    .filter(Boolean)
    .join(' ');
}

/** Says how a run ended and what to do next, and gives the exit code. */
export function reportEnding(state: RunState, folder: RunFolder): number {
  const { id, pause } = state;
  const again = (): string => commandToRun({ state, folder });
  if (state.changeSets.size && existsSync(folder.journal)) say(howToUndo(id));
  switch (state.status) {
    case 'succeeded': {
      const facts = [describeProgress(state), elapsed(state), describeSpent(spentBy(state.stages.values()))];
      say(`Workflow '${state.name}' finished: ${facts.filter(Boolean).join(' · ')}`, 'green');
      say(`Results: ${nearby(folder.results)}`);
      return EXIT.done;
    }
    case 'paused': {
      const gates = waitingGates(state).slice(0, MOST_GATES_SHOWN);
      say(`Paused. ${pause?.message}`, 'yellow');
      if (gates.length) say(`  Read it with: crewdeck runs show ${id}`);
      for (const gate of gates)
        say(`  crewdeck approve ${id} ${gate.id}, or: crewdeck reject ${id} ${gate.id} -m NOTE`);
      const raise = pause?.reason === 'budget' ? ` --budget ${/The (\w+) budget/.exec(pause.message)?.[1]}=MORE` : '';
      say(`Then go on with: ${again()}${raise}`);
      return EXIT.paused;
    }
    case 'running':
      say(`Run ${id} goes on in another process. Follow it with: crewdeck runs logs ${id} --follow`);
      return EXIT.paused;
    case 'cancelled':
      say(`Cancelled after ${describeProgress(state)}. Run it again to resume.`, 'yellow');
      return EXIT.cancelled;
    default:
      say(state.error ?? 'The run failed.', 'red');
      for (const stage of state.stages.values())
        if (stage.cause === 'review') say(`  ${again()} --one-more-round ${stage.id}, or: --accept ${stage.id}`);
      say(`Logs and partial output: ${nearby(folder.stages)}`);
      return EXIT.failed;
  }
}
