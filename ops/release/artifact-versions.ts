import { basename } from "node:path";

/** Up to the extension, or to the tags of a wheel or the classifier of a jar. */
const VERSION_IN_NAME = /-v?(\d+\.\d+\.\d+.*?)(?:-(?:py\d|sources|javadoc)\b.*)?\.(?:tgz|tar\.gz|zip|whl|jar|pom)$/;

/** Returns the packages among one part's files. Throws if there is none, or if one is named for another version. */
export function checkVersions(files: string[], version: string): string[] {
  const packages = files.filter((file) => VERSION_IN_NAME.test(basename(file)));
  if (packages.length === 0) throw new Error("the build made no package with a version in its name");
  const strays = packages.filter((file) => VERSION_IN_NAME.exec(basename(file))?.[1] !== version);
  if (strays.length > 0) throw new Error(`package.json has the version ${version}, unlike ${strays.join(", ")}`);
  return packages;
}
