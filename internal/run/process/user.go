package process

import (
	"errors"
	"fmt"
	"os"
	"os/user"
	"slices"
	"strconv"
	"strings"
)

// User is whom a command runs as.
type User struct {
	uid, gid   uintptr
	groups     []uint32
	name, home string
}

// LookupUser takes a name or a uid.
func LookupUser(name string) (*User, error) {
	account, err := user.Lookup(name)
	if err != nil {
		account, err = user.LookupId(name)
	}
	if err != nil {
		return nil, fmt.Errorf("--user: there is no user %q", name)
	}
	if os.Geteuid() != 0 {
		return nil, errors.New("--user: only root can run a command as another user")
	}
	groups, err := account.GroupIds()
	if err != nil {
		return nil, fmt.Errorf("--user: %w", err)
	}
	var ids []uint32
	for _, text := range append([]string{account.Uid, account.Gid}, groups...) {
		id, err := strconv.ParseUint(text, 10, 32)
		if err != nil {
			return nil, fmt.Errorf("--user: %w", err)
		}
		ids = append(ids, uint32(id))
	}
	return &User{
		uid: uintptr(ids[0]), gid: uintptr(ids[1]), groups: ids[2:],
		name: account.Username, home: account.HomeDir,
	}, nil
}

// environment makes the variables that name a user name u, which may be nil.
func (u *User) environment(variables []string) []string {
	if u == nil {
		return variables
	}
	variables = slices.DeleteFunc(variables, func(variable string) bool {
		name, _, _ := strings.Cut(variable, "=")
		return name == "HOME" || name == "USER" || name == "LOGNAME"
	})
	return append(variables, "HOME="+u.home, "USER="+u.name, "LOGNAME="+u.name)
}
