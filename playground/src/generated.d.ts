// What `bundle.js` supplies.

declare module "playground:examples" {
  /** The first is what a new user sees. */
  const examples: { title: string; group: string; about: string }[];
  export default examples;
}

/** A hash of all the files, and their names. */
declare const RELEASE: { hash: string; files: string[] };
