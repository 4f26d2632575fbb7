import type { Role } from '../agents/types';
import type { Budget } from './schema';
import type { ArtifactName } from './templates';

export type Audience = Role | 'shared';

export type Part =
  /** `includedFrom` is the path, from the project's root, of the file that the text was read from. */
  | { kind: 'text'; text: string; includedFrom?: string }
  | { kind: 'env'; name: string; value: string }
  | { kind: 'artifact'; stage: string; name: ArtifactName }
  /** In a worktree, files are read from the commit that the call starts at. */
  | { kind: 'committed-file'; path: string };

export interface Segment {
  role: Audience;
  parts: Part[];
}

/** One agent's seat in a stage. */
export interface Task {
  id: string;
  agent: string;
  role: Role;
  model?: string;
  effort?: string;
}

export interface Worktree {
  name: string;
  kind: 'worktree' | 'snapshot';
  setup: string[][];
  createBranch: boolean;
  branchName?: string;
}

export interface SendBack {
  to: string;
  max: number;
}

interface Common {
  id: string;
  needs: string[];
  when?: { stage: string; text: string; expected: boolean };
}

export interface InputStage extends Common {
  mode: 'input';
  text: string;
  includedFrom?: string;
}

export interface AgentStage extends Common {
  mode: 'parallel' | 'sequential';
  prompt: Segment[];
  tasks: Task[];
  access: 'edit' | 'read-only' | 'plan';
  findings: boolean;
  /** Set where its findings are the items of a foreach stage. */
  maxItems?: number;
  depth: number;
  auditRounds: number;
  reviewersFirst: boolean;
  failureThreshold: number;
  continueOnFailure: boolean;
  warnChars: number | null;
  failChars: number | null;
  timeoutSeconds?: number;
  /** The attached files that are not text, each with its digest in place of that. Text is part of the prompt. */
  attachments?: { includedFrom: string; text: string }[];
  mcp?: string[];
  worktree?: Worktree;
}

export type Item = Record<string, unknown>;

export interface ForeachStage extends Common {
  mode: 'foreach';
  items: Item[] | { stage: string; name: 'output' | 'findings' };
  maxItems: number;
  /** The stages of instance 0, in order. The others are renamed copies. */
  template: Stage[];
  itemStage: string;
}

export interface GateStage extends Common {
  mode: 'gate';
  prompt: Segment[];
  sendBack?: SendBack;
}

export interface CommandStage extends Common {
  mode: 'command';
  run: string | string[];
  env: Record<string, Part[]>;
  timeoutSeconds?: number;
  sendBack?: SendBack;
  worktree?: Worktree;
}

export type Stage = InputStage | AgentStage | ForeachStage | GateStage | CommandStage;

/** A workflow with its imports flattened and its files and variables read: plain data, ready to run. */
export interface Graph {
  name: string;
  /** The workflow's path within the project. */
  identity: string;
  /** Every stage comes after those it needs. */
  stages: Stage[];
  /** The workflow's file first, then those it imports. */
  sources: { file: string; text: string }[];
  /** Public input name to stage id. */
  inputs: Record<string, string>;
  budget: Budget;
  repeat?: number;
  setup?: string | string[];
}

export function isAgentStage(stage: Stage): stage is AgentStage {
  return stage.mode === 'parallel' || stage.mode === 'sequential';
}

export function isReviewLoop(stage: AgentStage): boolean {
  return stage.tasks.some((task) => task.role === 'reviewer');
}

export function worktreeOf(stage: Stage): Worktree | undefined {
  return 'worktree' in stage ? stage.worktree : undefined;
}

/** The stages with those of each foreach's first instance. */
export function withTemplates(stages: readonly Stage[]): Stage[] {
  return stages.flatMap((stage) => (stage.mode === 'foreach' ? [...stage.template, stage] : [stage]));
}

/** The values in commands' `env`, as far as they are known before a run. A variable within one counts by itself too. */
export function knownVariables(stages: readonly Stage[]): [name: string, value: string][] {
  return withTemplates(stages)
    .flatMap((stage) => (stage.mode === 'command' ? Object.entries(stage.env) : []))
    .flatMap(([name, parts]) => {
      const pieces = parts.map((part) =>
        part.kind === 'text' ? part.text : part.kind === 'env' ? part.value : undefined,
      );
      const whole = pieces.includes(undefined) ? [] : [pieces.join('')];
      const variables = parts.flatMap((part) => (part.kind === 'env' ? [part.value] : []));
      return [...whole, ...variables].map((value): [string, string] => [name, value]);
    });
}

export function instancePrefix(group: string, index: number): string {
  return `${group}.i${index}.`;
}
