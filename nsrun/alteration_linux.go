package nsrun

import (
	"slices"

	"github.com/nsrun/nsrun/nsrun/internal/fault"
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
	found, needs, err := c.review()
	if err != nil {
		return err
	}
	var marks []watch.Mark
	for _, a := range list {
		place := watch.Place{Kind: watch.Kind(a.kind), Path: a.Path}
		switch i := slices.IndexFunc(found, func(f planner.Alteration) bool { return f.Now.Place == place }); {
		case a.kind == "":
			return fault.New("the alteration of %s is not one that Alterations returned", fault.Word(a.Path)).Fix("pass those on as they are")
		case i < 0: // undone or accepted since
		case found[i].Now.State != a.state:
			return fault.New("%s has changed again", fault.Word(a.Path)).Fix("look at it anew")
		default:
			marks = append(marks, found[i].Now)
		}
	}
	return watch.Accept(c.context(), needs, marks)
}
