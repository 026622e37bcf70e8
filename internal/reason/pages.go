package reason

// Why a value in memory that exists is unavailable.
const (
	// Its page has to come through userfaultfd or FUSE, and waiting for that could hang the target.
	PageNotSupplied Code = "page_not_supplied"
)
