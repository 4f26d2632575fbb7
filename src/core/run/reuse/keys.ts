import { createHmac, randomBytes } from 'node:crypto';
import * as fs from 'node:fs';
import * as path from 'node:path';
import { agentFingerprint } from '../../agents/fingerprint';
import type { Project } from '../../agents/open-project';
import { errorCode } from '../../errors';
import { unlessMissing } from '../../files';
import { ensureRecordFolder, projectPath } from '../../project';
import type { Included, StageResult } from '../../records/events';
import {
  type CommandStage,
  type Graph,
  isAgentStage,
  isReviewLoop,
  type Stage,
  worktreeOf,
} from '../../workflow/graph';
import { inheritedVariables, textsBesideCode } from '../approvals/variables';

/** Raised whenever the same stage would get another key: a new field below, another order, or another digest. */
export const KEY_VERSION = 1;

/** Keys cover secrets, so they are keyed hashes: a record must not help anyone guess one. */
function fingerprintKey(root: string, create: boolean): Buffer {
  const file = path.join(projectPath(root, 'preflight'), 'fingerprint.key');
  const existing = unlessMissing(() => fs.readFileSync(file));
  if (existing || !create) return existing ?? randomBytes(32);
  ensureRecordFolder(root, 'preflight');
  const draft = `${file}.${randomBytes(6).toString('hex')}`;
  fs.writeFileSync(draft, randomBytes(32), { mode: 0o600 });
  try {
    // Two first runs may start at once, and must end up with the same key.
    fs.linkSync(draft, file);
  } catch (error) {
    if (errorCode(error) !== 'EEXIST') fs.copyFileSync(draft, file);
  }
  fs.rmSync(draft);
  return fs.readFileSync(file);
}

export interface KeyBasis {
  resultOf(id: string): StageResult | undefined;
  /** The commit that worktrees start from. */
  base: string | undefined;
}

/** What a result adds to the keys of the stages that need it. */
export function identityOf({ same_as: sameAs, key, artifacts }: StageResult): [string, string[]] {
  return sameAs ?? [key, artifacts.map(({ sha256 }) => sha256)];
}

function fromNeeds(stage: Stage, { resultOf, base }: KeyBasis): unknown[] {
  const needs = stage.needs.map((id) => resultOf(id)).map((result) => (result ? identityOf(result) : [null, null]));
  return [needs, worktreeOf(stage) && base];
}

/** A stage's key covers all that decides its answer, apart from the project's code. */
export class Keys {
  private readonly secret: Buffer;
  private readonly definitions = new WeakMap<Stage, string>();
  private readonly agentDigests = new Map<string, string>();
  private readonly fingerprints = new Map<string, string>();

  constructor(
    private readonly project: Project,
    private readonly planOnly: boolean,
    create: boolean,
    /** Where its commands run. */
    private readonly folder = project.root,
  ) {
    this.secret = fingerprintKey(project.root, create);
  }

  of(stage: Stage, basis: KeyBasis): string {
    return this.digest([this.definition(stage), ...fromNeeds(stage, basis)]);
  }

  ofNeeds(stage: Stage, basis: KeyBasis): string {
    return this.digest(fromNeeds(stage, basis));
  }

  /** As they were when first asked about in this start. Undefined for a stage without agents. */
  ofAgents(stage: Stage): string | undefined {
    if (!isAgentStage(stage)) return undefined;
    const digests = stage.tasks.map(({ agent }) => {
      const digest = this.fingerprints.get(agent) ?? this.digest(agentFingerprint(this.project, agent));
      this.fingerprints.set(agent, digest);
      return digest.slice(0, 16);
    });
    return digests.join(' ');
  }

  /** All of a command that an approval is for, besides the code. */
  ofCommand(stage: CommandStage): string {
    return this.digest([
      stage.run,
      stage.env,
      inheritedVariables(stage, this.project, this.folder),
      ...textsBesideCode(stage, this.folder),
    ]);
  }

  /** Undefined for a stage that includes no file. */
  included(stage: Stage, basis: KeyBasis): Included | undefined {
    const whole = JSON.stringify(stage);
    if (!whole.includes('"includedFrom":')) return undefined;
    const files = new Map<string, string>();
    const withoutTexts: Stage = JSON.parse(whole, (_, value: { includedFrom?: unknown; text?: unknown } | null) => {
      if (typeof value?.includedFrom !== 'string') return value;
      files.set(value.includedFrom, this.digest(value.text ?? ''));
      return { ...value, text: '' };
    });
    return { files: Object.fromEntries(files), key: this.of(withoutTexts, basis) };
  }

  signature(graph: Graph): string {
    return this.digest(graph.stages.map((stage) => this.definition(stage)));
  }

  private definition(stage: Stage): string {
    let digest = this.definitions.get(stage);
    if (!digest) {
      digest = this.digest([this.essentials(stage), this.planOnly]);
      this.definitions.set(stage, digest);
    }
    return digest;
  }

  /** Every field is named, so that one which stages gain later changes no stored key unnoticed. */
  private essentials(stage: Stage): unknown {
    const { masker, config } = this.project;
    const common = { id: stage.id, needs: stage.needs, when: stage.when, mode: stage.mode };
    const place = worktreeOf(stage);
    // Where a result is exported to does not change it.
    const worktree = place && [place.name, place.kind, place.setup];
    switch (stage.mode) {
      case 'input':
        return { ...common, text: masker.mask(stage.text), includedFrom: stage.includedFrom };
      case 'foreach': {
        const template = stage.template.map((inner) => this.definition(inner));
        return { ...common, items: stage.items, maxItems: stage.maxItems, template, itemStage: stage.itemStage };
      }
      case 'gate':
        return { ...common, prompt: stage.prompt };
      case 'command':
        return { ...common, run: stage.run, env: stage.env, timeoutSeconds: stage.timeoutSeconds, worktree };
      default:
        return [
          Object.assign(common, {
            prompt: stage.prompt,
            worktree,
            tasks: stage.tasks,
            access: stage.access,
            findings: stage.findings,
            depth: stage.depth,
            auditRounds: stage.auditRounds,
            reviewersFirst: stage.reviewersFirst,
            failureThreshold: stage.failureThreshold,
            continueOnFailure: stage.continueOnFailure,
            warnChars: stage.warnChars,
            failChars: stage.failChars,
            attachments: stage.attachments,
            mcp: stage.mcp,
          }),
          isReviewLoop(stage) && config.settings.sequential_consensus_on_exhaustion,
          stage.tasks.map((task) => this.agentDigest(task.agent)),
        ];
    }
  }

  private agentDigest(name: string): string {
    let digest = this.agentDigests.get(name);
    if (!digest) {
      const { fields, builtIn, mock } = this.project.agents.get(name);
      digest = this.digest([
        builtIn || fields.cli_cmd,
        fields.provider_kind,
        fields.default_model,
        fields.model_arg,
        fields.prompt_transport,
        fields.prompt_transport_arg,
        fields.extra_args,
        fields.environment,
        mock && { ...mock, fail_when: 0, delay_seconds: 0, observation_delay_seconds: 0 },
      ]);
      this.agentDigests.set(name, digest);
    }
    return digest;
  }

  private digest(value: unknown): string {
    return createHmac('sha256', this.secret).update(JSON.stringify(value)).digest('hex');
  }
}
