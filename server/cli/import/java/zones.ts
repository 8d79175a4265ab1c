import { zoneNamed } from "../../../schedule/zone.ts";

/** java.time.ZoneId.SHORT_IDS, less EST, HST and MST, which IANA has too. Java's "BST" is not British. */
const SHORT_IDS = new Map(
  Object.entries({
    ACT: "Australia/Darwin",
    AET: "Australia/Sydney",
    AGT: "America/Argentina/Buenos_Aires",
    ART: "Africa/Cairo",
    AST: "America/Anchorage",
    BET: "America/Sao_Paulo",
    BST: "Asia/Dhaka",
    CAT: "Africa/Harare",
    CNT: "America/St_Johns",
    CST: "America/Chicago",
    CTT: "Asia/Shanghai",
    EAT: "Africa/Addis_Ababa",
    ECT: "Europe/Paris",
    IET: "America/Indiana/Indianapolis",
    IST: "Asia/Kolkata",
    JST: "Asia/Tokyo",
    MIT: "Pacific/Apia",
    NET: "Asia/Yerevan",
    NST: "Pacific/Auckland",
    PLT: "Asia/Karachi",
    PNT: "America/Phoenix",
    PRT: "America/Puerto_Rico",
    PST: "America/Los_Angeles",
    SST: "Pacific/Guadalcanal",
    VST: "Asia/Ho_Chi_Minh",
  }),
);

/** IANA names no fixed offset with minutes, but these places keep one all year. */
const PART_HOUR_ZONES: Record<string, string> = {
  "-9:30": "Pacific/Marquesas",
  "+3:30": "Asia/Tehran",
  "+4:30": "Asia/Kabul",
  "+5:30": "Asia/Kolkata",
  "+5:45": "Asia/Kathmandu",
  "+6:30": "Asia/Yangon",
  "+8:45": "Australia/Eucla",
  "+9:30": "Australia/Darwin",
};

/** The IANA name for the id of a java.util.TimeZone. Throws if there is none. */
export function zoneOfJavaId(id: string): string {
  return zoneNamed(SHORT_IDS.get(id) ?? zoneOfOffset(id) ?? id, "time_zone").name;
}

function zoneOfOffset(id: string): string | undefined {
  const [, sign, hours, minutes = "00"] = /^(?:GMT|UTC)?([+-])(\d\d?):?(\d\d)?$/.exec(id) ?? [];
  if (!sign) return undefined;
  // Etc/GMT-9 is nine hours east: POSIX counts the other way round.
  if (minutes === "00") return `Etc/GMT${sign === "+" ? "-" : "+"}${Number(hours)}`;
  return PART_HOUR_ZONES[`${sign}${Number(hours)}:${minutes}`];
}
