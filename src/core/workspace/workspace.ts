/** How the call in a workspace ended. */
export interface CallEnd {
  status: 'successful' | 'failed' | 'cancelled';
  /** The files that the agent says it changed. Undefined where it does not say. */
  edited?: readonly string[];
}

/**
 * Where one call works: the project's own folder, a checkout of a commit, or a throwaway copy.
 * Whoever holds it has the right to edit there, until they release it. Records are kept elsewhere.
 */
export interface Workspace {
  readonly kind: 'project' | 'checkout' | 'copy';
  /** Where programs start. */
  readonly folder: string;
  /** What was added, changed or removed since it was opened, by paths from `folder`. */
  changedFiles(): Promise<string[]>;
  /** Readies it for another try at the same call. */
  reset(): Promise<void>;
  /** Gives the tree or commit that later work goes on from. There is none where its edits are dropped. */
  release(end: CallEnd): Promise<string | undefined>;
}
