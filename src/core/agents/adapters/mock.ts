import { existsSync } from 'node:fs';
import * as path from 'node:path';
import * as z from 'zod/mini';
import type { MockOptions } from '../../config/schema';
import { UserError } from '../../errors';
import { isInside, readUserText, realPath, writeNew } from '../../files';
import { LIMITS } from '../../limits';
import { parseJson } from '../../schema';
import { wait } from '../../wait';
import type { Ask, CallOrigin, DirectAdapter } from '../types';
import { MOCK_APPROVAL, madeUpAnswer } from './mock-answers';
import { emitText } from './shared';

export const INSTANT_MOCK: MockOptions = {
  output_mode: 'lorem',
  strict_file_mode: false,
  delay_seconds: 0,
  observation_delay_seconds: 0,
  fail_when: [],
};

const mutations = z._default(
  z.array(z.strictObject({ path: z.string().check(z.minLength(1)), content: z.string() })),
  [],
);
const sidecarSchema = z.pipe(
  z.transform((value: unknown) => (Array.isArray(value) ? { mutations: value } : value)),
  z.strictObject({
    mutations,
    workspace_mutations: mutations,
    required_prompt_contains: z._default(z.array(z.string()), []),
    forbidden_prompt_contains: z._default(z.array(z.string()), []),
  }),
);

function fixtureNames(origin: CallOrigin | undefined): string[] {
  if (!origin) return ['default.md'];
  const { stage, task, role, round, audit } = origin;
  const own = [`${task}_round${round}.md`, `${role}-round-${round}.md`, `${task}.md`, `${role}.md`];
  const audited =
    audit === undefined
      ? []
      : [...own, `default-${role}.md`].map((name) => `${stage}/review-audit-round-${audit}/${name}`);
  return [...audited, ...own.map((name) => `${stage}/${name}`), `${stage}.md`, `default-${role}.md`, 'default.md'];
}

function applySidecar(file: string, { prompt, origin, cwd }: Ask): void {
  if (!existsSync(file)) return;
  const sidecar = parseJson(readUserText(file, LIMITS.includeBytes), sidecarSchema);
  if (!sidecar) throw new UserError(`${file} is not a valid mock sidecar: it has bad JSON or an unknown key.`);
  const missing = sidecar.required_prompt_contains.find((text) => !prompt.includes(text));
  if (missing !== undefined) throw new UserError(`The prompt lacks '${missing}', which ${file} requires.`);
  const present = sidecar.forbidden_prompt_contains.find((text) => prompt.includes(text));
  if (present !== undefined) throw new UserError(`The prompt has '${present}', which ${file} forbids.`);
  if (sidecar.workspace_mutations.length && !origin?.inWorkspace)
    throw new UserError(`${file} has workspace_mutations, which need a worktree or snapshot.`);
  const writes = [
    ...(origin ? sidecar.mutations.map((mutation) => ({ ...mutation, base: path.dirname(origin.outputFile) })) : []),
    ...sidecar.workspace_mutations.map((mutation) => ({ ...mutation, base: cwd })),
  ].map(({ base, path: name, content }) => {
    const target = realPath(path.resolve(base, name));
    if (!isInside(realPath(base), target)) throw new UserError(`${file} writes '${name}', which leaves its folder.`);
    return { target, content };
  });
  for (const { target, content } of writes) writeNew(target, content);
}

function findFixture(options: MockOptions, ask: Ask): string | undefined {
  const file = fixtureNames(ask.origin)
    .map((name) => path.join(options.output_dir ?? '', name))
    .find((candidate) => existsSync(candidate));
  if (!file && options.strict_file_mode)
    throw new UserError(`The mock's file mode could not resolve fixture; looked in ${options.output_dir}.`);
  return file;
}

function playFixture(file: string, ask: Ask): string {
  applySidecar(file.replace(/\.md$/, '.mutations.json'), ask);
  return readUserText(file, LIMITS.answerBytes);
}

export const mock: DirectAdapter = {
  title: 'Mock agent',
  guarded: true,
  hasTools: true,
  reportsCost: true,
  takesEffort: true,
  takesAttachment: () => true,
  takesMcp: true,

  async respond(ask, reply, { name, mock: options = INSTANT_MOCK }, log) {
    const { origin, prompt, signal } = ask;
    await wait(options.delay_seconds, signal);
    const call: Record<string, unknown> = {
      node_id: origin?.stage,
      task_id: origin?.task,
      provider: name,
      role: origin?.role,
      audit_round_num: origin?.audit,
      round_num: origin?.round,
    };
    const selector = options.fail_when.find((keys) =>
      Object.entries(keys).every(([key, value]) => value == null || value === call[key]),
    );
    if (selector)
      throw new UserError(`The mock failed on purpose: forced failure by selector ${JSON.stringify(selector)}.`);
    await wait(options.observation_delay_seconds, signal);
    if (signal.aborted) return;
    const echo = origin?.role === 'reviewer' ? MOCK_APPROVAL : prompt;
    const fixture = options.output_mode === 'file' ? findFixture(options, ask) : undefined;
    const given = fixture ? playFixture(fixture, ask) : options.output_mode === 'echo' ? echo : undefined;
    Object.assign(reply, {
      answer: given ?? madeUpAnswer(prompt, name, origin, options.seed),
      done: true,
      usage: { input: 0, output: 0, costUsd: 0 },
    });
    emitText(reply, 'text', reply.answer);
    log({
      invoker: 'mock',
      ...call,
      output_mode: options.output_mode,
      source: fixture ? 'fixture' : given === undefined ? 'lorem' : 'echo',
      fixture_path: fixture,
      output_file: origin?.outputFile,
      text: reply.answer,
    });
  },
};
