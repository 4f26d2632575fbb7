// The plain data that the service gives out, and the pure functions that read and describe it.

export type { Consent } from '../agents/consent';
export type { AgentInfo } from '../agents/detect';
export type { Project, ProjectRef } from '../agents/open-project';
export type { Agent, AgentEvent, PermissionAnswer } from '../agents/types';
export type { Context, ContextSource } from '../plan/context';
export type { UserCommand } from '../plan/user-commands';
export type { ContextBlock } from '../plan-format/prompt';
export * from '../records/describe';
export type { RunEvent } from '../records/events';
export { localTime } from '../records/layout';
export type { RunRef } from '../records/record';
export type { Amendment, BranchRequest, RunRequest, Steering } from '../records/request';
export * from '../records/state';
export type { Preview } from '../run/reuse/preview';
export { InvalidFile, MOST_PROBLEMS, type Problem } from '../syntax/problems';
export type { Location } from '../syntax/source';
export type { Budget } from '../workflow/schema';

/** Has the `crewdeck` command own a run for the process that started it. */
export const BACKGROUND_ARGUMENT = '--own-background-run';
