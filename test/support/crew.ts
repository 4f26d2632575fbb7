import assert from 'node:assert/strict';
import * as fs from 'node:fs';
import * as path from 'node:path';
import { config, MAIN, Project, stage, until, workflow } from './project';

/**
 * An agent that keeps each prompt and then runs the script that the test gave for its seat, or else answers with
 * the seat's name and turn. A seat is `<agent>@<stage>`; the stage is named in the prompt.
 */
const AGENT = `
prompt=$(cat)
seat=$NAME@$(printf %s "$prompt" | sed -n 's/.*STAGE:\\([a-z0-9.]*\\).*/\\1/p' | head -n 1)
echo "$seat" >> "$OUTSIDE/calls"
turn=$(grep -cxF "$seat" "$OUTSIDE/calls")
printf %s "$prompt" > "$OUTSIDE/$seat.$turn"
if [ -f "$OUTSIDE/$seat.sh" ]; then . "$OUTSIDE/$seat.sh"; else echo "Answer of $seat.$turn"; fi
`;

const verdict = (major: string, word: string) =>
  `printf '## Major Issues\\n%s\\n\\n## Minor Issues\\nNone\\n\\n## Nitpicks\\nNone\\n\\n---\\nVERDICT: ${word}\\n' "${major}"`;
export const APPROVE = verdict('None', 'NO_FINDINGS');
export const OBJECT = verdict('- Fault $turn', 'CHANGES_REQUESTED');
export const ANSWER = 'echo "Answer of $seat.$turn"';
export const HANG = 'sleep 600';

/** A script that does the first thing on its first turn, and so on; the last one repeats. */
export function turns(...scripts: string[]) {
  const cases = scripts.map((script, index) => `${index + 1 === scripts.length ? '*' : index + 1}) ${script} ;;`);
  return `case $turn in\n${cases.join('\n')}\nesac`;
}

export const waitFor = (file: string) => `until [ -e "$OUTSIDE/${file}" ]; do sleep 0.02; done`;
export const step = (id: string, needs: string[] = [], more = {}) => stage(id, ['a'], { needs, ...more });
export const loop = (id: string, more = {}) =>
  step(id, [], { providers: ['a', { provider: 'b', role: 'reviewer' }], ...more });
export const gate = (id: string, needs: string[], more = {}) => ({ id, mode: 'gate', needs, ...more });
export const command = (id: string, needs: string[], run, more = {}) => ({ id, mode: 'command', needs, run, ...more });

export const TICKET = { id: 'ticket', mode: 'input', source: '{{file:ticket.md}}' };
/** The options of a crew whose workflow begins with `TICKET`. */
export const TICKETS = { front: { inputs: { ticket: 'ticket' } }, files: { 'ticket.md': 'The default ticket' } };

/** Each agent stage's prompt names it and quotes the outputs that it needs. */
export function crewWorkflow(nodes, prompts = {}, front = {}) {
  const all = nodes
    .filter(({ mode }) => mode !== 'foreach')
    .map(({ id, needs = [] }) => [
      id,
      `STAGE:${id} ${prompts[id] ?? ''} ${needs.map((need) => `{{${need}.output}}`).join(' ')}`,
    ]);
  return workflow(nodes, Object.fromEntries(all), front);
}

/** A project with one workflow, on the scripted agents `a` and `b`. */
export class Crew extends Project {
  private seen = 0;

  constructor(
    nodes,
    { scripts = {}, prompts = {}, front = {}, settings = {}, agents = {}, files = {}, git = true } = {},
  ) {
    const entry = (name: string) => ({ cli_cmd: ['sh', '-c', AGENT], environment: { NAME: name }, ...agents[name] });
    super(
      {
        '.crewplane/config.yml': config({ a: entry('a'), b: entry('b') }, settings),
        [MAIN]: crewWorkflow(nodes, prompts, front),
        'app.txt': 'one\n',
        ...files,
      },
      { git },
    );
    this.script(scripts);
  }

  script(scripts) {
    for (const [seat, script] of Object.entries(scripts)) this.write({ [`../${seat}.sh`]: script });
  }

  /** The seats that were called since this was last asked. */
  calls() {
    const all = this.has('../calls') ? this.read('../calls').trim().split('\n') : [];
    const fresh = all.slice(this.seen);
    this.seen = all.length;
    return fresh;
  }

  prompt(seat: string, turn: number) {
    return this.read(`../${seat}.${turn}`);
  }

  edit(file: string, from: string, to: string) {
    assert.ok(this.read(file).includes(from), from);
    this.write({ [file]: this.read(file).replace(from, to) });
  }

  /** Runs the CLI, insists on its exit code, and gives all that it printed. */
  async expect(code: number, ...args: string[]) {
    const ended = await this.cli(args);
    assert.equal(ended.code, code, ended.stdout + ended.stderr);
    return ended.stdout + ended.stderr;
  }

  /** Runs the workflow, and insists on its exit code and on the seats that it calls, in order. */
  async run(code: number, calls: string[], ...args: string[]) {
    const said = await this.expect(code, 'run', ...args);
    assert.deepEqual(this.calls(), calls, said);
    return said;
  }

  /** Like `run`, for `resume`. */
  async resume(code: number, calls: string[], ...args: string[]) {
    const said = await this.expect(code, 'resume', ...args);
    assert.deepEqual(this.calls(), calls, said);
    return said;
  }

  async show(run = 'latest') {
    return JSON.parse((await this.cli(['runs', 'show', run, '--json'])).stdout);
  }

  /** The processes that own a run now. */
  owners(): number[] {
    const locks = this.list('.crewplane/locks').filter((name) => /^run--.*\.lock$/.test(name));
    return locks.map((name) => JSON.parse(this.read(`.crewplane/locks/${name}/owner.json`)).pid);
  }

  runKeys() {
    return this.list('.crewplane/execution-stages');
  }

  /** A file of the newest run. */
  record(name: string, kind: 'stages' | 'results' = 'stages') {
    return path.join('.crewplane', `execution-${kind}`, this.runKeys().at(-1) ?? '', name);
  }

  result(id: string) {
    return this.read(this.record(`${id}-result.md`, 'results'));
  }

  events(type: string) {
    const file = this.record('logs/events.ndjson');
    const lines = this.has(file) ? this.read(file).split('\n').slice(0, -1) : [];
    return lines.map((line) => JSON.parse(line)).filter((event) => event.event_type === type);
  }

  until(type: string, id: string) {
    return until(() => this.events(type).some((event) => event.node_id === id), `${type} of ${id}`);
  }

  async statuses() {
    return Object.fromEntries((await this.latestRun()).stages.map(({ id, status }) => [id, status]));
  }

  /** The files under `.crewplane/` that hold `text`. */
  recordsWith(text: string) {
    return fs
      .readdirSync(this.path('.crewplane'), { recursive: true, withFileTypes: true })
      .filter((entry) => entry.isFile())
      .map((entry) => path.join(entry.parentPath, entry.name))
      .filter((file) => fs.readFileSync(file).includes(text));
  }
}
