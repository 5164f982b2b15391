package harness

import (
	"regexp"
	"slices"

	"conduct/harness/dialect"
)

// AuthShowsBilling reports whether the output of a passed Auth command names a login that is billed by the token.
func (d *Definition) AuthShowsBilling(check CheckResult) bool {
	return check.Passed && slices.ContainsFunc(d.AuthBilled, func(pattern string) bool {
		matched, _ := regexp.MatchString(pattern, check.Stdout+"\n"+check.Stderr) // the patterns were checked when they were read
		return matched
	})
}

// HasOnlyPlanKeys reports whether every key that is set belongs to a subscription.
func (d *Definition) HasOnlyPlanKeys() bool {
	return !slices.ContainsFunc(d.KeysInEnvironment(), func(name string) bool { return !matchesAny(d.PlanKeys, name) })
}

// LoginBilling says how the stored login is paid for, as far as the CLI's settings and login files show it.
func (d *Definition) LoginBilling() dialect.Billing {
	if billing := dialect.Get(d.Dialect).Billing; billing != nil {
		return billing(dialect.Env(d.inheritedEnv(false)))
	}
	return ""
}
