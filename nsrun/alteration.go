package nsrun

// An Alteration is a change that would alter a command's sandbox, and that was
// made while some run could write there: to one of [Policy.Sources], to a link in
// a path that the policy protects, or to what marks the project's top. The command
// does not start until it is undone or accepted.
type Alteration struct {
	Path string
	// Text says what happened, for people.
	Text string

	kind, state string
}

// Alterations returns those that stop the command. It changes nothing and runs
// nothing, and Args may be empty.
func (c *Cmd) Alterations() ([]Alteration, error) {
	list, err := c.alterations()
	return list, startError(err)
}

// Accept records the user's consent to values from [Cmd.Alterations], and fails if
// one has changed again. Like Start, it also has all runs watch [Policy.Sources]
// from now on.
func (c *Cmd) Accept(alterations ...Alteration) error { return startError(c.accept(alterations)) }
