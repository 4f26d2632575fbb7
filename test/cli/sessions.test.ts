import assert from 'node:assert/strict';
import * as fs from 'node:fs';
import { APPROVE, Crew, command, gate, OBJECT, step, turns } from '../support/crew';
import { MAIN } from '../support/project';

/** Stands in for Claude Code: it keeps its arguments and prompt, and has forgotten its sessions while `lost` exists. */
const CLAUDE = `#!/bin/sh
echo claude >> "$OUTSIDE/calls"
turn=$(grep -c claude "$OUTSIDE/calls")
{ echo "$@"; cat; } > "$OUTSIDE/claude.$turn"
case "$*" in *--resume*) [ -e "$OUTSIDE/lost" ] && { echo 'No conversation found' >&2; exit 1; } ;; esac
echo "turn $turn" >> app.txt
echo '{"type":"system","subtype":"init","session_id":"session-'$turn'"}'
echo '{"type":"result","session_id":"session-'$turn'","result":"Answer '$turn'"}'
`;

function withClaude(nodes, options = {}) {
  const crew = new Crew(nodes, options);
  crew.write({ '../bin/claude': CLAUDE });
  fs.chmodSync(crew.path('../bin/claude'), 0o755);
  crew.env.PATH = `${crew.path('../bin')}:${crew.env.PATH}`;
  return crew;
}

const build = (more = {}) => step('build', [], { providers: ['claude'], ...more });
const reviewed = build({ providers: ['claude', { provider: 'b', role: 'reviewer' }], depth: 2 });
const signoff = gate('ok', ['build'], { send_back: { to: 'build' } });

function assertFollowsUp(crew: Crew, turn: number, feedback: RegExp, stale = /STAGE:build|Answer \d/) {
  const sent = crew.prompt('claude', turn);
  assert.match(sent, new RegExp(`--resume[ =]session-${turn - 1}\\b`));
  assert.match(sent, feedback);
  assert.doesNotMatch(sent, stale);
}

function assertTellsAll(crew: Crew, turn: number, feedback: RegExp) {
  assert.doesNotMatch(crew.prompt('claude', turn), /--resume/);
  assert.match(crew.prompt('claude', turn), /STAGE:build/);
  assert.match(crew.prompt('claude', turn), feedback);
}

describe("the agent's own session", () => {
  it('gets only what the reviewers found, in each fix round', async () => {
    const crew = withClaude([reviewed], { scripts: { 'b@build': turns(OBJECT, OBJECT, APPROVE) } });
    await crew.run(0, ['claude', 'b@build', 'claude', 'b@build', 'claude', 'b@build']);
    assertFollowsUp(crew, 2, /Fault 1/);
    assertFollowsUp(crew, 3, /Fault 2/, /STAGE:build|Fault 1/);
  });

  it("gets only a failed check's newest output, also where the stage has reviewers", async () => {
    const check = command('test', ['build'], 'echo "Saw $(tail -n 1 app.txt)"; grep -q "turn 3" app.txt', {
      send_back: { to: 'build' },
    });
    const crew = withClaude([reviewed, check], { scripts: { 'b@build': APPROVE } });
    await crew.expect(0, 'run');
    assertFollowsUp(crew, 2, /Saw turn 1/);
    assertFollowsUp(crew, 3, /Saw turn 2/, /STAGE:build|Saw turn 1/);
  });

  it('gets a rejection after a pause, and all is told again once it is gone', async () => {
    const crew = withClaude([build(), signoff]);
    await crew.run(3, ['claude']);
    await crew.expect(0, 'reject', 'latest', 'ok', '-m', 'Too long');
    await crew.resume(3, ['claude']);
    assertFollowsUp(crew, 2, /Too long/);
    crew.write({ '../lost': '' });
    await crew.expect(0, 'reject', 'latest', 'ok', '-m', 'Too short');
    assert.match(await crew.resume(3, ['claude', 'claude']), /whole prompt is sent again/);
    assertTellsAll(crew, 4, /Answer 2[\s\S]*Too long[\s\S]*Too short/);
  });

  it('is not gone on in once the prompt has changed or the work was undone', async () => {
    const crew = withClaude([build()]);
    await crew.run(0, ['claude']);
    crew.edit(MAIN, 'STAGE:build', 'STAGE:build, but otherwise');
    await crew.resume(0, ['claude'], '--from', 'build', '--note', 'First note');
    assertTellsAll(crew, 2, /First note/);
    await crew.expect(0, 'undo', '--file', 'app.txt');
    await crew.resume(0, ['claude'], '--from', 'build', '--note', 'Second note');
    assertTellsAll(crew, 3, /Second note/);
  });
});
