import type { Config } from '../config/config';
import type { Problems } from '../syntax/problems';
import type { StageIndex } from './check-graph';
import type { Composition } from './compose';
import type { Includes } from './includes';

/** What the steps from a composed workflow to a graph share. */
export interface CompileContext {
  root: string;
  config: Config;
  composition: Composition;
  index: StageIndex;
  includes: Includes;
  environment: Readonly<Record<string, string | undefined>>;
  /** Texts that the user gave for input stages, by stage id. */
  boundInputs: ReadonlyMap<string, string>;
  earlierInputs?: ReadonlyMap<string, { text: string; includedFrom: string }>;
  /** Parameters that have no value here, but get one from the file's importers. */
  supplied?: ReadonlySet<string>;
  problems: Problems;
}
