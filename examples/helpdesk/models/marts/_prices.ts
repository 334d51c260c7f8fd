export function centsPerMinute(plan: string | null, isUrgent: boolean): bigint {
  if (plan === "premium") return 50n;
  return isUrgent ? 200n : 100n;
}
