import * as fs from 'node:fs';
import * as path from 'node:path';
import * as z from 'zod/mini';
import { writeAtomic, writeJson } from '../atomic';
import { errorCode, UserError } from '../errors';
import { listFolder, readIfPresent, readUserText, writeNew } from '../files';
import { sha256 } from '../hash';
import { LIMITS } from '../limits';
import { isCompletePlan, isEndLine } from '../plan-format/prompt';
import { ensureRecordFolder, projectPath } from '../project';
import { sessionSchema } from '../records/events';
import { timeStamp } from '../records/layout';
import { readJson } from '../schema';
import { joinFrontMatter, splitFrontMatter } from '../syntax/front-matter';
import { clip, slug } from '../text';

const PLAN_FORMAT = 1;

const recordSchema = z.looseObject({
  crewdeck_format: z.number(),
  request: z.string(),
  agent: z.string(),
  mock: z._default(z.boolean(), false),
  revisions: z._default(z.number(), 0),
  /** Why the latest call did not end well. */
  error: z.optional(z.string()),
  session: z.optional(sessionSchema),
  /** The digest of the text that was approved. An edit after that needs a new approval. */
  approved: z.optional(z.string()),
  mcp: z.optional(z.array(z.string())),
  /** The key of the run that implements it. */
  run: z.optional(z.string()),
  /** What an agent asked in place of a revision. `exchange` is all that was said since the last one. */
  asked: z.optional(z.object({ agent: z.string(), question: z.string(), exchange: z.string() })),
});
export type PlanRecord = z.infer<typeof recordSchema>;

export interface PlanInfo {
  file: string;
  title: string;
  agent: string;
  mock: boolean;
  status: 'incomplete' | 'ready' | 'approved';
  revisions: number;
  error?: string;
  run?: string;
  hasSession: boolean;
  asked?: { agent: string; question: string };
}

/** A plan: a Markdown file that the user owns, and beside it a folder of what we remember about it. */
export class Plan {
  readonly records: string;

  constructor(
    readonly root: string,
    readonly file: string,
  ) {
    this.records = path.join(projectPath(root, 'plans'), '.records', path.basename(file, '.md'));
  }

  static create(root: string, request: string, agent: string, mock: boolean): Plan {
    const words = slug(request.slice(0, 200).normalize('NFKD')).slice(0, 40).replace(/-$/, '');
    // The agent comes first, so that even the narrow tabs of compared plans show it.
    const stem = path.join(ensureRecordFolder(root, 'plans'), `${slug(agent).slice(0, 20)}-${timeStamp()}-${words}`);
    for (let count = 1; ; count++) {
      const plan = new Plan(root, `${stem}${count > 1 ? `-${count}` : ''}.md`);
      try {
        fs.writeFileSync(plan.file, '', { flag: 'wx' });
      } catch (error) {
        if (errorCode(error) === 'EEXIST') continue;
        throw error;
      }
      plan.save({ crewdeck_format: PLAN_FORMAT, request, agent, mock, revisions: 0 });
      return plan;
    }
  }

  /** Newest first. */
  static list(root: string): Plan[] {
    const folder = projectPath(root, 'plans');
    const dated = (name: string): string => /\d{8}-\d{6}.*/.exec(name)?.[0] ?? name;
    return listFolder(folder)
      .filter((name) => name.endsWith('.md'))
      .sort((a, b) => (dated(a) < dated(b) ? 1 : -1))
      .map((name) => new Plan(root, path.join(folder, name)));
  }

  /** A plan that someone wrote by hand has no record yet. */
  get record(): PlanRecord {
    const stored = readJson(path.join(this.records, 'plan.json'), recordSchema);
    if (stored && stored.crewdeck_format > PLAN_FORMAT)
      throw new UserError('This plan was stored by a newer Crewdeck. Update to open it.');
    return (
      stored ?? {
        crewdeck_format: PLAN_FORMAT,
        request: path.basename(this.file, '.md'),
        agent: '',
        mock: false,
        revisions: 0,
      }
    );
  }

  get text(): string {
    return readUserText(this.file, LIMITS.answerBytes);
  }

  get body(): string {
    return bodyOf(this.text);
  }

  /** Copies of the files that went with the request, for each later call that starts afresh. */
  get attachments(): string[] {
    const folder = this.path('attachments');
    return listFolder(folder).map((name) => path.join(folder, name));
  }

  attach(files: readonly string[]): void {
    for (const [index, file] of files.entries())
      writeNew(this.path(path.join('attachments', `${index + 1}-${path.basename(file)}`)), fs.readFileSync(file));
  }

  /** The request as it was first sent, with its context. */
  get brief(): string {
    return readIfPresent(this.path('brief.md')) ?? this.record.request;
  }

  /** The plan up to its closing line, and what the person noted below that. What an agent wrote there leaves it open. */
  get parts(): { text: string; notes: string } {
    const { body, record } = this;
    const lines = body.split('\n');
    const end = lines.findLastIndex(isEndLine) + 1;
    if (!end || end === lines.length) return { text: body, notes: '' };
    const answer = this.revision(record.revisions);
    return answer === undefined || record.approved || isCompletePlan(answer)
      ? { text: lines.slice(0, end).join('\n').trimEnd(), notes: lines.slice(end).join('\n').trim() }
      : { text: body, notes: '' };
  }

  get info(): PlanInfo {
    const { request, agent, mock, revisions, error, approved, run, session, asked } = this.record;
    const { text } = this.parts;
    const status = !isCompletePlan(text) ? 'incomplete' : approved === digestOf(text) ? 'approved' : 'ready';
    return {
      file: this.file,
      title: clip(oneLine(/\S.*/.exec(request)?.[0] ?? '') || 'Plan', 80),
      agent,
      mock,
      status,
      revisions,
      error,
      run,
      hasSession: session !== undefined,
      asked: asked && { agent: asked.agent, question: asked.question },
    };
  }

  path(name: string): string {
    return path.join(this.records, name);
  }

  revision(number: number): string | undefined {
    return readIfPresent(this.path(`revision-${number}.md`));
  }

  update(change: Partial<PlanRecord>): void {
    this.save({ ...this.record, ...change });
  }

  /** Stores an agent's answer as the next revision, and gives the text for the plan's file. */
  addRevision(answer: string, change: Partial<PlanRecord>): string {
    const record = { ...this.record, ...change, approved: undefined, run: undefined, asked: undefined };
    const front = {
      request: oneLine(record.request),
      agent: record.mock && record.agent !== 'mock' ? `${record.agent} (mock)` : record.agent,
      ...(record.error && { stopped: oneLine(record.error) }),
    };
    // With a NUL in it, the file would no longer open as text.
    const text = joinFrontMatter(front, `${answer.replaceAll('\0', '').trim()}\n`);
    writeAtomic(this.path(`revision-${record.revisions + 1}.md`), text, false);
    this.save({ ...record, revisions: record.revisions + 1 });
    return text;
  }

  write(text: string): void {
    writeAtomic(this.file, text);
  }

  approve(): void {
    const { text } = this.parts;
    if (!isCompletePlan(text))
      throw new UserError('This plan is incomplete: it does not end with PLAN READY. Reply to it first.');
    const approved = digestOf(text);
    // A second approval of the same text takes nothing from its run.
    this.update({ approved, asked: undefined, ...(approved !== this.record.approved && { run: undefined }) });
  }

  /** Takes over the records of the plan that its file was before a rename. */
  inherit(old: Plan): void {
    if (!fs.existsSync(old.records)) return;
    // By way of a third name, since the two are one folder where the disk ignores case.
    const moving = `${this.records}.moving`;
    // A run is resumed from its workflow at the old path.
    if (old.record.run) fs.cpSync(old.records, moving, { recursive: true });
    else fs.renameSync(old.records, moving);
    fs.rmSync(this.records, { recursive: true, force: true });
    fs.renameSync(moving, this.records);
  }

  discardFile(): void {
    fs.rmSync(this.file, { force: true });
  }

  remove(): void {
    for (const each of [this.file, this.records]) fs.rmSync(each, { recursive: true, force: true });
  }

  private save(record: PlanRecord): void {
    writeJson(this.path('plan.json'), record, false);
  }
}

export function bodyOf(text: string): string {
  try {
    return splitFrontMatter(text).body.trim();
  } catch {
    // The user may be in the middle of editing the front matter.
    return text.trim();
  }
}

function oneLine(text: string): string {
  return clip(text.replace(/[\s\p{Cc}]+/gu, ' ').trim(), 500);
}

function digestOf(body: string): string {
  return sha256(
    body
      .split('\n')
      .map((line) => line.trimEnd())
      .join('\n'),
  );
}
