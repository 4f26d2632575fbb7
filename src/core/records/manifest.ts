import * as z from 'zod/mini';
import { writeJson } from '../atomic';
import { sha256 } from '../hash';
import { readJson } from '../schema';
import { identityFields } from './crewplane/identity';
import { factsSchema, time } from './events';
import { localTime, type RunFolder, runIdOf } from './layout';
import { describedBy } from './reducer';
import { type RunRequest, requestSchema } from './request';
import { glanceAt, type RunHeader, type RunState } from './state';

/** Raised whenever a stored run changes in a way that an older reader would get wrong. */
export const CREWDECK_FORMAT = 2;

const manifestSchema = z.looseObject({
  ...factsSchema.shape,
  /** With a digest in place of each input's text. */
  request: z.optional(requestSchema),
  status: z.enum(['running', 'succeeded', 'failed', 'cancelled', 'paused']),
  started_at: time,
  completed_at: z.nullish(time),
  active_at: z.optional(time),
  running_ms: z.optional(z.number()),
  glance: z.optional(
    z.object({ stage: z.optional(z.string()), usd: z.optional(z.number()), discarded: z.optional(z.boolean()) }),
  ),
  failure_message: z.nullish(z.string()),
  cancel_reason: z.nullish(z.string()),
});

/** `run.json`: the journal in brief, for lists and for Crewplane's readers. */
export type Manifest = z.infer<typeof manifestSchema>;

export function readManifest(folder: RunFolder): Manifest | undefined {
  return readJson(folder.manifest, manifestSchema);
}

export function withDigests(request: RunRequest): RunRequest {
  const inputs = Object.entries(request.inputs ?? {}).map(([name, text]) => [name, sha256(text)]);
  return { ...request, inputs: Object.fromEntries(inputs) };
}

export function manifestOf(run: RunState): Manifest {
  const { facts, status } = run;
  const source = facts.resume_source_run_key_name;
  return {
    ...identityFields(run),
    ...facts,
    resume_source_run_id: source && runIdOf(source),
    request: withDigests(run.request),
    // Crewplane has no word for a run whose process died.
    status: status === 'interrupted' ? 'cancelled' : status,
    cancel_reason: status === 'interrupted' ? 'stale_lock_recovered' : run.cancelReason,
    started_at: localTime(new Date(run.startedAt)),
    completed_at: run.endedAt === undefined ? undefined : localTime(new Date(run.endedAt)),
    active_at: new Date(run.activeAt).toISOString(),
    running_ms: run.milliseconds,
    glance: glanceAt(run),
    failure_message: run.error,
  };
}

export function writeManifest(folder: RunFolder, run: RunState): void {
  // A run of format 1 that is stopped without being resumed still has its request nowhere else.
  const earlier = run.facts.crewdeck_format === CREWDECK_FORMAT ? undefined : readManifest(folder);
  writeJson(folder.manifest, { ...earlier, ...manifestOf(run) }, run.status !== 'running');
}

export function headerOf({ key, id }: RunFolder, manifest: Manifest, request: RunRequest): RunHeader {
  const startedAt = Date.parse(manifest.started_at);
  const endedAt = manifest.completed_at ? Date.parse(manifest.completed_at) : undefined;
  return {
    ...describedBy(manifest, request),
    glance: manifest.glance,
    key,
    id,
    status: manifest.cancel_reason === 'stale_lock_recovered' ? 'interrupted' : manifest.status,
    startedAt,
    endedAt,
    activeAt: manifest.active_at ? Date.parse(manifest.active_at) : (endedAt ?? startedAt),
    milliseconds: manifest.running_ms ?? (endedAt ?? startedAt) - startedAt,
  };
}
