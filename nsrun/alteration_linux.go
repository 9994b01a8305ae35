package nsrun

import (
	"github.com/nsrun/nsrun/nsrun/internal/planner"
	"github.com/nsrun/nsrun/nsrun/internal/watch"
)

func (c *Cmd) review() ([]planner.Alteration, watch.Needs, error) {
	req, err := c.Policy.request(c.Args)
	if err != nil {
		return nil, watch.Needs{}, err
	}
	facts, err := c.facts()
	if err != nil {
		return nil, watch.Needs{}, err
	}
	return planner.Review(req, facts)
}

func (c *Cmd) alterations() (list []Alteration, err error) {
	found, _, err := c.review()
	for _, a := range found {
		list = append(list, Alteration{Path: a.Now.Path, Text: a.Text, kind: string(a.Now.Kind), state: a.Now.State})
	}
	return list, err
}

func (c *Cmd) accept(list []Alteration) error {
	_, needs, err := c.review()
	if err != nil {
		return err
	}
	marks := make([]watch.Mark, len(list))
	for i, a := range list {
		marks[i] = watch.Mark{Place: watch.Place{Kind: watch.Kind(a.kind), Path: a.Path}, State: a.state}
	}
	return watch.Accept(c.context(), needs, marks)
}
