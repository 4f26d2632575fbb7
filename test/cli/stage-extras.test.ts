import assert from 'node:assert/strict';
import * as fs from 'node:fs';
import { addAcpAgent, sentToAcp } from '../support/acp';
import { Crew, command, HANG, step } from '../support/crew';

describe('an agent stage', () => {
  it('ends a call at its own timeout_seconds', async () => {
    const crew = new Crew([step('slow', [], { timeout_seconds: 0.2 })], { scripts: { 'a@slow': HANG } });
    await crew.expect(1, 'run');
    assert.equal((await crew.show()).stages[0].error_code, 'timeout');
  });

  it('is sent attached text with its secrets masked, and runs again when an ignored attachment changes', async () => {
    const key = `ghp_${'a1B2'.repeat(9)}`;
    const crew = new Crew([step('look', [], { attach: ['ticket.txt', 'shot.png'] })], {
      files: { '.gitignore': 'shot.png\n', 'ticket.txt': `Not {{a.template}}: ${key}` },
    });
    const draw = (byte: number) => fs.writeFileSync(crew.path('shot.png'), Buffer.from([0x89, 0, byte]));
    draw(1);
    await crew.run(0, ['a@look']);
    assert.match(crew.prompt('a@look', 1), /ticket\.txt[\s\S]*Not \{\{a\.template\}\}: \[masked\][\s\S]*shot\.png/);
    await crew.run(0, []);
    draw(2);
    assert.match(await crew.expect(0, 'run', '--dry-run'), /it includes shot\.png, which changed/);
  });

  it('is refused an attachment that is missing or outside the project, and a command takes none', async () => {
    const crew = new Crew([
      step('look', [], { attach: ['ap.txt', '../calls'] }),
      command('test', [], 'true', { attach: 'app.txt', mcp: 'tickets' }),
    ]);
    const said = await crew.expect(1, 'validate');
    for (const problem of [
      /not found: ap\.txt.*app\.txt/,
      /outside the project/,
      /'attach' does not/,
      /'mcp' does not/,
    ])
      assert.match(said, problem);
  });
});

describe('a plan or an ask', () => {
  it('sends an attached image to the agent, and the plan keeps a copy', async () => {
    const crew = new Crew([step('unused')]);
    const image = Buffer.from('\x89PNG\r\n\x1a\n\0', 'latin1');
    addAcpAgent(crew);
    crew.write({ '../shot.png': image });
    for (const verb of ['plan', 'ask'])
      await crew.expect(0, verb, '--agent', 'scripted', '--attach', '../shot.png', 'See\nSAY 1. Fix it\\nPLAN READY');
    assert.deepEqual(
      sentToAcp(crew, 'session/prompt').map(({ prompt }) => prompt.find(({ type }) => type === 'image')?.data),
      [image.toString('base64'), image.toString('base64')],
    );
    const [records] = crew.list('.crewplane/plans/.records');
    assert.deepEqual(fs.readFileSync(crew.path(`.crewplane/plans/.records/${records}/attachments/1-shot.png`)), image);
    assert.match(await crew.expect(1, 'plan', '--agent', 'scripted', '--attach', 'none.png', 'See'), /none\.png/);
  });
});
