package main

import (
	"errors"
	"fmt"

	"conduct/cmd/conduct/skill"
	"conduct/conductor"
	"conduct/harness"
	"conduct/internal/fault"
	"conduct/internal/plain"
)

type skillCommand struct {
	Names  []string `arg:"" optional:"" name:"name" help:"The agents to teach. By default all that are installed."`
	Print  bool     `xor:"action" help:"Print the skill, and install nothing."`
	Remove bool     `xor:"action" help:"Remove the skill."`
	Force  bool     `help:"Replace or remove a skill that you have edited."`
	configFlag
}

func (c *skillCommand) Run(a *app) error {
	if c.Print {
		fmt.Fprint(a.stdout, skill.Text())
		return nil
	}
	agents, err := c.agents()
	if err != nil {
		return err
	}
	var failures []error
	for _, agent := range agents {
		action, err := c.installOrRemove(agent.SkillsFolder())
		if err != nil {
			failures = append(failures, err)
			continue
		}
		fmt.Fprintf(a.stdout, "%s: %s %s\n", agent.Name, action, plain.Line(skill.Path(agent.SkillsFolder())))
	}
	return errors.Join(failures...)
}

// installOrRemove returns the words that tell the user what it did.
func (c *skillCommand) installOrRemove(folder string) (action string, err error) {
	if !c.Remove {
		return "installed", skill.Install(folder, c.Force)
	}
	if found, err := skill.Remove(folder, c.Force); !found {
		return "has no", err
	}
	return "removed", nil
}

// agents returns the harnesses that were named. By default it returns the installed ones that support skills, one for
// each skills folder.
func (c *skillCommand) agents() ([]*harness.Definition, error) {
	catalog, err := conductor.LoadCatalog(c.configFile())
	if err != nil {
		return nil, err
	}
	var agents []*harness.Definition
	for _, name := range c.Names {
		def, err := catalog.Get(name)
		if err != nil {
			return nil, err
		}
		if def.SkillsFolder() == "" {
			return nil, fault.Usage("conduct knows no skills folder for %s", name).
				Hint(`set its "skills" in harnesses.toml, or place the output of --print yourself`)
		}
		agents = append(agents, def)
	}
	if len(agents) > 0 {
		return agents, nil
	}
	seen := map[string]bool{"": true}
	for _, def := range catalog.All() {
		_, err := def.Path()
		installed := err == nil
		if folder := def.SkillsFolder(); !seen[folder] && (installed || c.Remove) {
			seen[folder] = true
			agents = append(agents, def)
		}
	}
	if len(agents) == 0 {
		return nil, fault.Refused("no agent CLI that takes skills is installed").
			Hint(`"conduct probe" says how to get one; name one to install its skill anyway`)
	}
	return agents, nil
}
