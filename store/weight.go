package store

import "reflect"

// weigh estimates the bytes of memory that a record refers to. It follows only exported fields,
// which keeps it out of what records share, such as a time's zone.
func weigh(v reflect.Value) (bytes int) {
	switch v.Kind() {
	case reflect.String:
		return v.Len()
	case reflect.Pointer, reflect.Interface:
		if !v.IsNil() {
			return int(v.Elem().Type().Size()) + weigh(v.Elem())
		}
	case reflect.Struct:
		for i := range v.NumField() {
			if field := v.Field(i); field.CanInterface() {
				bytes += weigh(field)
			}
		}
	case reflect.Slice:
		bytes = v.Len() * int(v.Type().Elem().Size())
		for i := 0; i < v.Len() && v.Type().Elem().Kind() != reflect.Uint8; i++ {
			bytes += weigh(v.Index(i))
		}
	case reflect.Map:
		bytes = v.Len() * int(v.Type().Key().Size()+v.Type().Elem().Size())
		for key, value := range v.Seq2() {
			bytes += weigh(key) + weigh(value)
		}
	default:
	}
	return bytes
}
