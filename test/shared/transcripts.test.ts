import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import * as path from 'node:path';
import { StringDecoder } from 'node:string_decoder';
import { BUILT_IN } from '../../src/core/agents/registry';
import { newReply, StreamReader } from '../../src/core/agents/stream';
import { FakeAgents } from '../core/agents/fakes';

const FOLDER = path.join(process.env.CREWDECK_SHARED ?? path.resolve(__dirname, '../../../shared'), 'transcripts');
const index = JSON.parse(readFileSync(path.join(FOLDER, 'index.json'), 'utf8'));
const FAILURES = {
  auth: 'auth_or_permission',
  'rate-limit': 'quota_or_rate_limit',
  quota: 'quota_or_rate_limit',
  cancelled: 'cancelled',
  incomplete: 'provider_tool_error',
};
/** The first turn of the conversations that were resumed. */
const EARLIER = { id: 'earlier', reported: { input: 1000, cached: 400, output: 50 } };

function replay({ cli, file, stderr, exitCode, usageFile }) {
  const project = new FakeAgents();
  project.write({ '../stderr': stderr });
  const copyUsage = `while [ "$1" != --usage-output-file ]; do shift; done; cp "${FOLDER}/${usageFile}" "$2"`;
  project.install(cli, `${usageFile ? copyUsage : ''}\ncat "${FOLDER}/${file}"; cat ../stderr >&2; exit ${exitCode}`);
  return project.call(cli, { session: file.includes('resume') ? EARLIER : undefined });
}

function decode(cli: string, chunks: Uint8Array[]) {
  const events = [];
  const reply = newReply((event) => events.push(event));
  const reader = new StreamReader(BUILT_IN[cli], reply);
  const decoder = new StringDecoder('utf8');
  for (const chunk of chunks) reader.push(decoder.write(chunk));
  reader.end();
  return { ...reply, emit: undefined, events, unknown: [...reader.unknownTypes] };
}

describe('recorded transcripts', () => {
  for (const entry of Object.values(index).find(Array.isArray)) {
    it(`${entry.file} gives ${entry.outcome}`, async () => {
      const { answer, failure, usage, events, edited, session } = await replay(entry);
      assert.equal(failure?.code, FAILURES[entry.outcome], failure?.message);
      if (!failure) {
        assert.equal(answer, entry.answer);
        assert.ok(session.id);
      }
      const { input, cached, output, costUsd } = usage ?? {};
      const cost = costUsd === undefined ? null : Number(costUsd.toFixed(8));
      assert.deepEqual(usage ? { input, cached, output, costUsd: cost } : null, entry.usage);
      if (entry.file.endsWith('/edit.jsonl'))
        assert.deepEqual(
          edited.map((file) => path.basename(file)),
          entry.filesChanged,
        );
      assert.equal(
        events.some(({ type }) => type === 'denied'),
        entry.file.includes('denied'),
      );
      if (/(claude|codex)\/quota/.test(entry.file)) assert.match(failure.remedy, /^Wait until /);

      if (entry.file.endsWith('/answer.jsonl')) {
        const streamed = (kind: string) => events.flatMap(({ type, text }) => (type === kind ? text : [])).join('');
        assert.equal(streamed('text').trim(), answer);
        assert.equal(streamed('reasoning') !== '', entry.cli !== 'gemini');
      }

      const bytes = readFileSync(path.join(FOLDER, entry.file));
      const whole = decode(entry.cli, [bytes]);
      assert.deepEqual(
        decode(
          entry.cli,
          Array.from(bytes, (byte) => Uint8Array.of(byte)),
        ),
        whole,
      );
      assert.deepEqual(whole.unknown, []);
    });
  }
});
